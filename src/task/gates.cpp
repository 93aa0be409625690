#include "task/gates.hpp"

#include <array>

#include "config/path_presets.hpp"
#include "review/change/test_settings.hpp"
#include "task/project_file.hpp"
#include "workspace/diff.hpp"
#include "workspace/digest.hpp"
#include "workspace/frozen.hpp"

namespace berm {
namespace {

Result<std::vector<Change>> changed_test_settings(const Git& git, const Work& work) {
    std::vector<Change> changes;
    for (auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (!review::has_test_settings(change.path)) continue;
        const auto text_in = [&](const ObjectId& commit, std::string_view mode) -> Result<std::string> {
            if (!mode.starts_with("100")) return "";
            return git.run({"cat-file", "blob", fmt::format("{}:{}", commit, change.path)});
        };
        if (change.mode == link_mode ||
            review::test_settings_differ(change.path, TRY(text_in(work.base, change.old_mode)),
                                         TRY(text_in(work.tip, change.mode))))
            changes.push_back(std::move(change));
    }
    return changes;
}

// They decide the bytes that a file is checked out with.
Result<std::set<Path>> attributes_changed_in(const Git& git, const Work& work) {
    std::set<Path> paths;
    for (const auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (change.path.name() == ".gitattributes") paths.insert(change.path);
    }
    return paths;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"unverified", "passed", "failed"};
    return names.at(static_cast<std::size_t>(verdict));
}

Verdict verdict_of(const Verification* found) {
    if (found == nullptr) return Verdict::unverified;
    return found->passed() ? Verdict::passed : Verdict::failed;
}

Gates::Gates(const TaskRecord& record, const Options& files) {
    const auto then = record.all_options();
    const auto now = files.followed_by(record.options);
    verify_ = now.has("verify") ? now.last("verify") : then.last("verify");
    setup_ = now.last("setup");
    frozen_ = {frozen_by(then, record.checkout), frozen_by(files, record.checkout)};
    tests_ = {tests_by(then, record.checkout), tests_by(files, record.checkout)};
    const auto ever = then.followed_by(files);
    held_out_ = held_out_by(ever, record.checkout);
    known_failing_ = now.all("known-failing");
    freezes_tests_ = contains(ever.all("freeze"), tests_preset);
    has_usual_tests_ = contains(ever.all("tests"), tests_preset);

    Strings parts{verify_.value_or(""), setup_.value_or(""), frozen_.digest()};
    for (const char* list :
         {"service", "env", "hide", "copy", "setup-input", "image", "package", "devcontainer-digest"})
        parts.push_back(digest_of(now.all(list)));
    for (const auto& file : now.all("env-file")) parts.push_back(contents_of(file));
    // Only where they are set, so that a stored verdict without them stays current.
    if (!tests_.empty()) parts.push_back("tests " + tests_.digest());
    if (!held_out_.empty()) parts.push_back("hold-out " + ThenAndNow{held_out_}.digest());
    for (const char* list : {"known-failing", "test-report"}) {
        if (now.has(list)) parts.push_back(list + digest_of(now.all(list)));
    }
    digest_ = digest_of(parts);
}

Result<Gates> Gates::of(const Project& project, const TaskRecord& record) {
    return Gates(record, TRY(configure(project, project.checkout_of(record), {})).from_files);
}

std::string Gates::ThenAndNow::digest() const {
    std::set<std::string> lines(then.lines().begin(), then.lines().end());
    lines.insert(now.lines().begin(), now.lines().end());
    return digest_of({lines.begin(), lines.end()});
}

Result<std::set<Path>> Gates::ThenAndNow::changed_in(const Repository& repository, const Work& work,
                                                     const Path& scratch) const {
    std::set<Path> paths;
    if (empty() || work.base == work.tip) return paths;
    const auto earlier = TRY(with_link_targets(repository.git, {}, work.base, then));
    const auto later = TRY(with_link_targets(repository.git, {}, work.base, now));
    const auto consider = [&](const Path& path, bool is_folder) {
        if (earlier.match(path, is_folder) || later.match(path, is_folder)) paths.insert(path);
    };
    bool moves_submodule = false;
    for (const auto& change : TRY(changes_between(repository.git, work.base, work.tip))) {
        // A link can stand for a folder.
        constexpr std::array like_folders{link_mode, gitlink_mode};
        consider(change.path, contains(like_folders, change.mode) || contains(like_folders, change.old_mode));
        moves_submodule = moves_submodule || change.mode == gitlink_mode;
    }
    if (!moves_submodule) return paths;
    for (const auto& file : TRY(stat_work(repository, work, scratch))) consider(file.path, false);
    return paths;
}

Result<std::set<Path>> Gates::frozen_paths_in(const Repository& repository, const Work& work,
                                              const Path& scratch) const {
    return frozen_.changed_in(repository, work, scratch);
}

Result<std::set<Path>> Gates::all_frozen_in(const Repository& repository, const Work& work, const Path& scratch) const {
    auto paths = TRY(frozen_paths_in(repository, work, scratch));
    if (!freezes_tests_) return paths;
    for (const auto& change : TRY(changed_test_settings(repository.git, work))) paths.insert(change.path);
    return paths;
}

Result<std::set<Path>> Gates::frozen_to_put_back(const Repository& repository, const Work& work,
                                                 const Path& scratch) const {
    auto paths = TRY(all_frozen_in(repository, work, scratch));
    if (freezes_anything()) paths.merge(TRY(attributes_changed_in(repository.git, work)));
    return paths;
}

Result<std::set<Path>> Gates::test_paths_in(const Repository& repository, const Work& work, const Path& scratch) const {
    auto paths = TRY(tests_.changed_in(repository, work, scratch));
    if (tests_.empty()) return paths;
    for (const auto& change : TRY(changed_test_settings(repository.git, work))) {
        // A new package brings its own, and its workspace does not build without it.
        if (change.kind != 'A' || change.path.parent().empty()) paths.insert(change.path);
    }
    paths.merge(TRY(attributes_changed_in(repository.git, work)));
    return paths;
}

const Verification* Gates::verification_of(const Git& git, const TaskRecord& record, const ObjectId& commit) const {
    if (!verify_ || record.verifications.empty()) return nullptr;
    // That spares `ls` a git process for each task.
    const auto* known = last_where(record.verifications, [&](const Verification& one) { return one.commit == commit; });
    const auto tree = known != nullptr ? known->tree : tree_of(git, commit).value_or(commit);
    return last_where(record.verifications,
                      [&](const Verification& one) { return one.tree == tree && one.gates == digest_; });
}

Verdict Gates::verdict_on(const Git& git, const TaskRecord& record, const ObjectId& commit) const {
    return verdict_of(verification_of(git, record, commit));
}

void keep_earlier_gates(Configuration& configuration, const Options& earlier) {
    Options kept;
    for (const char* list : {"freeze", "tests", "hold-out"}) {
        for (const auto& line : earlier.all(list)) {
            if (!contains(configuration.from_files.all(list), line)) kept.add(list, {line});
        }
    }
    if (!configuration.from_files.has("verify") && earlier.has("verify")) kept.add("verify", earlier.all("verify"));
    configuration.from_files = kept.followed_by(configuration.from_files);
    configuration.options = kept.followed_by(configuration.options);
}

}  // namespace berm
