#include "workspace/import/tree_builder.hpp"

#include <cerrno>

#include "base/tree.hpp"

namespace berm {
namespace {

using protocol::EntryKind;

bool holds_attributes(const Path& path) {
    return path.name() == ".gitattributes";
}

}  // namespace

TreeBuilder::TreeBuilder(const ImportContext& context, IndexFile start)
    : context_(context),
      git_(context.at_start()),
      tracked_(std::move(start)),
      given_to_git_(tracked_.start().named(".gitattributes")) {
    append(given_to_git_, tracked_.start().named(".gitignore"));
}

Result<TreeBuilder> TreeBuilder::open(const ImportContext& context) {
    TRY(make_folders(context.scratch / "tree"));
    TreeBuilder builder(context, TRY(IndexFile::open(context.given.index(), context.start.size())));
    TRY(builder.write_index());
    return builder;
}

Result<> TreeBuilder::write_index() const {
    // ext4 writes out a file that replaces another at once.
    TRY(remove_tree(context_.index()));
    return given_to_git_.empty() ? Result<>{} : write_file(context_.index(), tracked_.start().with_only(given_to_git_));
}

void TreeBuilder::set(const Path& path, const TrackedFile& file) {
    tracked_.add(path, file);
    orders_ += fmt::format("{} {}\t{}", file.mode, file.object, path) + '\0';
}

void TreeBuilder::remove(const Path& path) {
    orders_ += fmt::format("0 {}\t{}", context_.start, path) + '\0';
}

Result<> TreeBuilder::flush() {
    if (!orders_.empty()) TRY(git_.run({"update-index", "-z", "--index-info"}, std::exchange(orders_, {})));
    return {};
}

// Returns the paths that came.
Result<std::vector<Path>> TreeBuilder::fetch(const std::vector<LayerFile>& files, const Path& destination) {
    auto in_project = files;
    for (auto& file : in_project) file.path = context_.prefix() / file.path;
    const auto missed = TRY(context_.reader.fetch(in_project, context_.prefix(), destination));
    if (!missed.empty()) {
        const auto& limits = context_.reader.limits();
        context_.report.leave_behind(
            fmt::format("not on the branch, as unreadable or past the limits of {} a file and {} in all: {}",
                        limits.one_file, limits.all_files, some_of(names_of(missed))));
    }
    const std::set<Path> absent(missed.begin(), missed.end());
    std::vector<Path> paths;
    for (const auto& file : files) {
        if (!absent.contains(context_.prefix() / file.path)) paths.push_back(file.path);
    }
    return paths;
}

// Without its filter, a file would be committed as plain text.
Result<> TreeBuilder::drop_unfiltered(std::vector<Path>& paths) {
    const auto unfiltered = TRY(Repository::filtered_by(git_, paths, context_.repository.config.blocked_filters()));
    std::erase_if(paths, [&](const Path& path) { return unfiltered.contains(path); });
    Strings changed;
    for (const auto& path : unfiltered) {
        const auto object = git_.run_for_id({"hash-object", "--no-filters", "--", path.str()});
        const auto before = tracked_.find(path);
        if (!object || !before || before->object != object->str()) changed.push_back(path.str());
    }
    if (!changed.empty()) {
        context_.report.leave_behind(
            "not on the branch, since their git filter is set only in this repository's "
            "configuration and may not run (set it with `git config --global`): " +
            some_of(changed));
    }
    return {};
}

// One file that git will not take must not cost the rest, so a failure is narrowed down by halves.
Result<> TreeBuilder::add(const std::vector<Path>& paths, Strings& refused) {
    if (paths.empty()) return {};
    const auto outcome =
        TRY(git_.attempt({"update-index", "--add", "--replace", "-z", "--stdin"}, nul_terminated(paths)));
    const auto added = output_of(outcome, "update-index");
    if (added && outcome.errors.find("Ignoring path") == std::string::npos) return {};
    if (!added && (added.error().code == ENOSPC || outcome.status > 128)) return Failure(added.error());
    if (paths.size() == 1) {
        refused.push_back(paths.front().str());
        return {};
    }
    const auto middle = paths.begin() + (std::ssize(paths) / 2);
    TRY(add({paths.begin(), middle}, refused));
    return add({middle, paths.end()}, refused);
}

Result<> TreeBuilder::set_attribute_files(const std::vector<LayerFile>& files) {
    const auto folder = context_.scratch / "attributes";
    for (const auto& path : TRY(fetch(files, folder))) {
        const auto object = TRY(git_.run_for_id({"hash-object", "-w", "--no-filters", "--", (folder / path).str()}));
        const bool executable = (status_of(folder / path).value_or(FileStatus{}).st_mode & S_IXUSR) != 0;
        set(path, {executable ? "100755" : "100644", object.str()});
    }
    return {};
}

Result<EditedTree> TreeBuilder::store_trees(const std::set<Path>& removed, const std::vector<Path>& fetched) const {
    const auto& start = tracked_.start();
    const auto result =
        exists(context_.index()) ? TRY(IndexFile::open(context_.index(), context_.start.size())) : IndexFile();
    TreeEdit edit{removed};
    for (const auto& entry : given_to_git_) {
        if (result.find(entry.path) == nullptr) edit.removed.emplace(entry.path);
    }
    Strings objects;
    for (const auto& entry : result.entries()) {
        const auto* before = start.find(entry.path);
        const auto file = tracked_file_of(result, entry);
        if (before != nullptr && tracked_file_of(start, *before) == file && !removed.contains(entry.path)) continue;
        edit.written.emplace(entry.path, file);
        if (holds_attributes(entry.path) || std::ranges::binary_search(fetched, Path(entry.path)))
            objects.push_back(file.object);
    }
    auto edited = TRY(edit_tree(git_, context_.start, start, edit));
    append(objects, edited.stored);
    TRY(check_stored(context_.repository, objects));
    return edited;
}

Result<EditedTree> TreeBuilder::write_tree(const Survey& survey) {
    // The task's changes to attributes go in last, and never into the work tree, so that they shape nothing here.
    std::vector<LayerFile> ordinary;
    std::vector<LayerFile> attribute_files;
    for (const auto& file : survey.written) {
        (holds_attributes(file.path) && file.kind != EntryKind::link ? attribute_files : ordinary).push_back(file);
    }
    auto paths = TRY(fetch(ordinary, context_.scratch / "tree"));
    std::ranges::sort(paths);
    TRY(drop_unfiltered(paths));
    // How git converts line endings depends on what the file was.
    for (const auto& path : paths) {
        if (const auto* entry = tracked_.start().find(path.str())) given_to_git_.push_back(*entry);
    }
    TRY(write_index());

    for (const auto& path : survey.removed) {
        if (!holds_attributes(path)) remove(path);
    }
    for (const auto& path : paths) {
        // git takes a sparse entry to be unchanged without looking.
        if (const auto file = tracked_.find(path); file && file->sparse) remove(path);
    }
    TRY(flush());
    Strings refused;
    TRY(add(paths, refused));
    if (!refused.empty())
        context_.report.leave_behind("not on the branch, since git refuses them: " + some_of(refused));

    for (const auto& path : survey.removed) {
        if (holds_attributes(path)) remove(path);
    }
    TRY(set_attribute_files(attribute_files));
    TRY(flush());
    return store_trees(survey.removed, paths);
}

}  // namespace berm
