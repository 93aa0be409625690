#include "task/gates.hpp"

#include <array>

#include "config/path_presets.hpp"
#include "review/change/test_settings.hpp"
#include "task/project_file.hpp"
#include "workspace/diff.hpp"
#include "workspace/digest.hpp"
#include "workspace/frozen.hpp"

namespace berm {

std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"unverified", "passed", "failed"};
    return names.at(static_cast<std::size_t>(verdict));
}

Gates::Gates(const TaskRecord& record, const Options& files) {
    const auto then = record.all_options();
    const auto now = files.followed_by(record.options);
    verify_ = now.has("verify") ? now.last("verify") : then.last("verify");
    setup_ = now.last("setup");
    frozen_then_ = frozen_by(then, record.checkout);
    frozen_now_ = frozen_by(files, record.checkout);
    freezes_tests_ = contains(then.all("freeze"), tests_preset) || contains(now.all("freeze"), tests_preset);

    std::set<std::string> frozen(frozen_then_.lines().begin(), frozen_then_.lines().end());
    frozen.insert(frozen_now_.lines().begin(), frozen_now_.lines().end());
    Strings parts{verify_.value_or(""), setup_.value_or(""), digest_of({frozen.begin(), frozen.end()})};
    for (const char* list :
         {"service", "env", "hide", "copy", "setup-input", "image", "package", "devcontainer-digest"})
        parts.push_back(digest_of(now.all(list)));
    for (const auto& file : now.all("env-file")) parts.push_back(contents_of(file));
    digest_ = digest_of(parts);
}

Result<Gates> Gates::of(const Project& project, const TaskRecord& record) {
    return Gates(record, TRY(configure(project, project.checkout_of(record), {})).from_files);
}

Result<std::set<Path>> Gates::frozen_paths_in(const Repository& repository, const Work& work,
                                              const Path& scratch) const {
    std::set<Path> paths;
    if (!freezes_anything() || work.base == work.tip) return paths;
    const auto then = TRY(with_link_targets(repository.git, {}, work.base, frozen_then_));
    const auto now = TRY(with_link_targets(repository.git, {}, work.base, frozen_now_));
    const auto consider = [&](const Path& path, bool is_folder) {
        if (then.match(path, is_folder) || now.match(path, is_folder)) paths.insert(path);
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

Result<std::set<Path>> Gates::all_frozen_in(const Repository& repository, const Work& work, const Path& scratch) const {
    auto paths = TRY(frozen_paths_in(repository, work, scratch));
    if (!freezes_tests_) return paths;
    for (const auto& change : TRY(changes_between(repository.git, work.base, work.tip))) {
        if (!review::has_test_settings(change.path)) continue;
        const auto text_in = [&](const ObjectId& commit) {
            return repository.git.run({"cat-file", "blob", fmt::format("{}:{}", commit, change.path)}).value_or("");
        };
        if (change.mode == link_mode ||
            review::test_settings_differ(change.path, text_in(work.base), text_in(work.tip)))
            paths.insert(change.path);
    }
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
    const auto* found = verification_of(git, record, commit);
    if (found == nullptr) return Verdict::unverified;
    return found->passed() ? Verdict::passed : Verdict::failed;
}

void keep_earlier_gates(Configuration& configuration, const Options& earlier) {
    Options kept;
    for (const auto& line : earlier.all("freeze")) {
        if (!contains(configuration.from_files.all("freeze"), line)) kept.add("freeze", {line});
    }
    if (!configuration.from_files.has("verify") && earlier.has("verify")) kept.add("verify", earlier.all("verify"));
    configuration.from_files = kept.followed_by(configuration.from_files);
    configuration.options = kept.followed_by(configuration.options);
}

}  // namespace berm
