#include "task/gates.hpp"

#include <array>

#include "config/path_presets.hpp"
#include "review/change/test_settings.hpp"
#include "task/project_file.hpp"
#include "workspace/diff.hpp"
#include "workspace/digest.hpp"

namespace berm {

std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"unverified", "passed", "failed"};
    return names.at(static_cast<std::size_t>(verdict));
}

Gates::Gates(const TaskRecord& record, const Options& files) {
    const auto then = record.all_options();
    const auto now = files.followed_by(record.options);
    verify_ = now.has("verify") ? now.last("verify") : then.last("verify");
    frozen_then_ = frozen_by(then, record.checkout);
    frozen_now_ = frozen_by(files, record.checkout);
    freezes_tests_ = contains(then.all("freeze"), tests_preset) || contains(now.all("freeze"), tests_preset);

    std::set<std::string> frozen(frozen_then_.lines().begin(), frozen_then_.lines().end());
    frozen.insert(frozen_now_.lines().begin(), frozen_now_.lines().end());
    Strings parts{verify_.value_or(""), now.last("setup").value_or(""), digest_of({frozen.begin(), frozen.end()})};
    for (const char* list : {"service", "env", "hide"}) parts.push_back(digest_of(now.all(list)));
    digest_ = digest_of(parts);
}

Result<Gates> Gates::of(const Project& project, const TaskRecord& record) {
    return Gates(record, TRY(configure(project, project.checkout_of(record), {})).options);
}

Result<std::set<Path>> Gates::frozen_paths_in(const Repository& repository, const Work& work,
                                              const Path& scratch) const {
    std::set<Path> paths;
    if (frozen_then_.empty() && frozen_now_.empty()) return paths;
    const auto consider = [&](const Path& path, bool is_folder) {
        if (frozen_then_.match(path, is_folder) || frozen_now_.match(path, is_folder)) paths.insert(path);
    };
    bool moves_submodule = false;
    for (const auto& change : TRY(changes_between(repository.git, work.base, work.tip))) {
        // A link can stand for a folder.
        consider(change.path, change.mode == link_mode || change.mode == gitlink_mode);
        moves_submodule = moves_submodule || change.mode == gitlink_mode;
    }
    if (!moves_submodule) return paths;
    for (const auto& file : TRY(stat_work(repository, work, scratch))) consider(file.path, false);
    return paths;
}

Result<std::set<Path>> Gates::frozen_settings_in(const Repository& repository, const Work& work) const {
    std::set<Path> paths;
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

}  // namespace berm
