#include "verdict/mixed_trees.hpp"

#include "layers/frozen.hpp"

namespace berm {
namespace {

constexpr std::size_t most_spliced = 200;
constexpr std::string_view plain_mode = "100644";

}  // namespace

Result<std::string> MixedTrees::store_blob(std::string_view bytes) const {
    return TRY(repository_.git.run_for_id({"hash-object", "-w", "--no-filters", "--stdin"}, bytes)).str();
}

// Rust keeps most tests in the files that they test.
Result<std::vector<Change>> MixedTrees::inline_tests_put_back(const Work& work, const std::set<Path>& tests) const {
    std::vector<Change> spliced;
    if (!gates_.has_usual_tests()) return spliced;
    const auto& git = repository_.git;
    std::size_t seen = 0;
    for (auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (change.kind != 'M' || change.mode != plain_mode || !change.path.str().ends_with(".rs") ||
            tests.contains(change.path) || ++seen > most_spliced)
            continue;
        const auto base_text = TRY(git.run({"cat-file", "blob", fmt::format("{}:{}", work.base, change.path)}));
        const auto tip_text = TRY(git.run({"cat-file", "blob", change.object}));
        const auto in_base = split_inline_tests(base_text);
        const auto in_tip = split_inline_tests(tip_text);
        if (!in_base || !in_tip || in_base->tests == in_tip->tests) continue;
        // The blank line before a new module is no change to the code.
        const auto text =
            trim(in_base->code) == trim(in_tip->code) ? base_text : fmt::format("{}{}", in_tip->code, in_base->tests);
        change.object = TRY(store_blob(text));
        spliced.push_back(std::move(change));
    }
    return spliced;
}

Result<ObjectId> MixedTrees::with_old_tests(const Work& work, NewFiles new_files) const {
    const auto tests = TRY(gates_.test_paths_in(repository_, work, scratch_));
    auto files = TRY(changes_to_put_back(repository_.git, work, tests));
    if (new_files == NewFiles::emptied) {
        const auto nothing = TRY(store_blob(""));
        for (auto& file : files) {
            if (file.kind == 'D' && file.old_mode == plain_mode) file = {'M', file.path, file.old_mode, nothing};
        }
    }
    append(files, TRY(inline_tests_put_back(work, tests)));
    return with_files(repository_, work.tip, files, scratch_);
}

Result<ObjectId> MixedTrees::with_old_code(const Work& work) const {
    const auto tests = TRY(gates_.test_paths_in(repository_, work, scratch_));
    const Work backwards{work.tip, work.base};
    auto files = TRY(changes_to_put_back(repository_.git, backwards, tests));
    append(files, TRY(inline_tests_put_back(backwards, tests)));
    return with_files(repository_, work.base, files, scratch_);
}

Result<ObjectId> MixedTrees::with_held_out(const Work& work) const {
    const auto& git = repository_.git;
    const auto& held_out = gates_.held_out();
    auto files = TRY(changes_between(git, work.tip, work.base));
    std::erase_if(files, [&](const Change& change) { return !held_out.match(change.path); });
    const auto is_held_out = [&](const Change& file) { return held_out.match(file.path).has_value(); };
    bool has_any = std::ranges::any_of(TRY(files_of(git, work.base)), is_held_out);

    Strings listing{"ls-files", "-z", "--others", "--ignored"};
    for (const auto& line : held_out.lines()) listing.push_back("--exclude=" + line);
    const auto untracked = TRY(git.run(listing));
    for (const Path path : split(untracked, '\0')) {
        const auto mode = status_of(repository_.top / path).value_or(FileStatus{}).st_mode;
        // A pattern without a slash also matches among installed packages, and compiled copies are no tests.
        const auto is_installed = [](std::string_view name) {
            return contains(split("node_modules site-packages __pycache__", ' '), name);
        };
        if (!S_ISREG(mode) || std::ranges::any_of(split(path.str(), '/'), is_installed)) continue;
        files.push_back({'A', path, std::string((mode & S_IXUSR) != 0 ? "100755" : plain_mode),
                         TRY(store_blob(TRY(read_file(repository_.top / path))))});
        has_any = true;
    }
    if (!has_any)
        return fail("--hold-out matches no file of the project: {}. Give the path of a test, from the project's top",
                    some_of(held_out.lines()));
    return with_files(repository_, work.tip, files, scratch_);
}

std::optional<InlineTests> split_inline_tests(std::string_view source) {
    const auto nowhere = source.size();
    auto start = nowhere;
    auto attribute = nowhere;  // where a `#[cfg(test)]` waits for its item
    for (const auto raw : split(source, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || line.data() != raw.data() || line.starts_with("//")) continue;
        if (line == "#[cfg(test)]") {
            attribute = raw.data() - source.data();
        } else if (attribute != nowhere && line.starts_with("mod ") && line.ends_with('{')) {
            start = std::min(start, attribute);
            attribute = nowhere;
        } else if (!line.starts_with("#[") && line != "}") {
            if (start != nowhere) return std::nullopt;
            attribute = nowhere;
        }
    }
    return InlineTests{source.substr(0, start), source.substr(start)};
}

}  // namespace berm
