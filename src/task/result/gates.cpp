#include "task/result/gates.hpp"

#include "base/digest.hpp"
#include "git/diff.hpp"
#include "layers/frozen.hpp"
#include "review/reviewer.hpp"
#include "settings/path_presets.hpp"
#include "task/store/project_file.hpp"

namespace berm {
namespace {

Result<std::vector<Change>> changed_test_settings(const Repository& repository, const Work& work, const Path& scratch) {
    auto changes = TRY(changes_between(repository.git, work.base, work.tip));
    std::erase_if(changes, [](const Change& change) { return !review::has_test_settings(change.path); });
    if (changes.empty()) return changes;
    const auto differing = TRY(review::find_changed_test_settings(repository, work, scratch));
    std::erase_if(changes, [&](const Change& change) { return !contains(differing, change.path); });
    return changes;
}

// Attributes decide the bytes that a file is checked out with.
Result<std::set<Path>> attributes_changed_in(const Git& git, const Work& work) {
    std::set<Path> paths;
    for (const auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (change.path.name() == ".gitattributes") paths.insert(change.path);
    }
    return paths;
}

// Some records have the digest of a file that their task did not use, and a notice that says so.
bool ran_in_devcontainer(const TaskRecord& record) {
    return record.configured.has(setting::devcontainer_digest) &&
           std::ranges::none_of(record.notices,
                                [](const std::string& notice) { return mentions(notice, ".json is not used: "); });
}

}  // namespace

Options files_named_by(const TaskRecord& record) {
    return Options()
        .add(setting::devcontainer, record.options.all(setting::devcontainer))
        .add(setting::compose, record.options.all(setting::compose))
        .add(setting::loan, record.options.all(setting::loan));
}

std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"unverified", "passed", "failed"};
    return names.at(static_cast<std::size_t>(verdict));
}

Verdict verdict_of(const Verification* found) {
    if (found == nullptr) return Verdict::unverified;
    return found->passed() ? Verdict::passed : Verdict::failed;
}

Gates::Gates(const TaskRecord& record, const Options& from_files) {
    const auto then = record.settings();
    const Settings files(from_files);
    const Settings now(from_files.followed_by(record.options));
    const Settings ever(then.written.followed_by(from_files));
    verify_ = now.verify ? now.verify : then.verify;
    setup_ = now.setup;
    frozen_ = {frozen_by(then, record.checkout), frozen_by(files, record.checkout)};
    tests_ = {tests_by(then, record.checkout), tests_by(files, record.checkout)};
    held_out_ = held_out_by(ever, record.checkout);
    known_failing_ = now.known_failing;
    freezes_tests_ = contains(ever.freeze, tests_preset);
    has_usual_tests_ = contains(ever.tests, tests_preset);

    // Stored verdicts have this digest, so these parts keep their places.
    Strings parts{verify_.value_or(""), setup_.value_or(""), frozen_.digest()};
    auto rest = affecting(now.written, SettingSpec::verdict);
    for (const auto* spec : {&setting::services, &setting::env, &setting::hide, &setting::copy, &setting::setup_inputs,
                             &setting::image, &setting::packages, &setting::devcontainer_digest}) {
        parts.push_back(digest_of(rest.all(*spec)));
        rest.remove(*spec);
    }
    for (const auto& file : now.env_files) parts.push_back(contents_of(file));
    // Any other setting counts only where it is set, so that a new setting leaves stored verdicts current.
    if (!tests_.empty()) parts.push_back("tests " + tests_.digest());
    if (!held_out_.empty()) parts.push_back("hold-out " + ThenAndNow{held_out_}.digest());
    for (const auto& added : record.added) parts.push_back(fmt::format("with {} {}", added.checkout, added.tree));
    for (const auto* spec : {&setting::verify, &setting::setup, &setting::freeze, &setting::env_files, &setting::tests,
                             &setting::hold_out})
        rest.remove(*spec);
    for (const auto& [name, values] : rest.values()) parts.push_back(name + digest_of(values));
    digest_ = digest_of(parts);
}

Result<Gates> Gates::of(const Project& project, const TaskRecord& record) {
    return Gates(record, TRY(configure(project, project.checkout_of(record), files_named_by(record))).from_files);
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
    for (const auto& change : TRY(changed_test_settings(repository, work, scratch))) paths.insert(change.path);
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
    for (const auto& change : TRY(changed_test_settings(repository, work, scratch))) {
        // A new package brings its own, and its workspace does not build without it.
        if (change.kind != 'A' || change.path.parent().empty()) paths.insert(change.path);
    }
    paths.merge(TRY(attributes_changed_in(repository.git, work)));
    return paths;
}

const Verification* Gates::verification_of(const Git& git, const TaskRecord& record, const ObjectId& commit) const {
    if (!verify_ || record.verifications.empty()) return nullptr;
    // A tree that is on record spares `ls` a git process for each task.
    const auto* known = last_where(record.verifications, [&](const Verification& one) { return one.commit == commit; });
    const auto tree = known != nullptr ? known->tree : tree_of(git, commit).value_or(commit);
    return last_where(record.verifications,
                      [&](const Verification& one) { return one.tree == tree && one.gates == digest_; });
}

Verdict Gates::verdict_on(const Git& git, const TaskRecord& record, const ObjectId& commit) const {
    return verdict_of(verification_of(git, record, commit));
}

Result<Configuration> configure_again(const Project& project, const TaskRecord& record, const Options& typed) {
    auto configuration = TRY(configure(project, project.checkout_of(record), typed));
    // What the task has built so far may not run on another system.
    const auto is_devcontainer = [](const SettingValue& given) { return given.is(setting::devcontainer); };
    if (const auto* unchosen = last_where(configuration.left_out, is_devcontainer);
        unchosen != nullptr && configuration.settings.devcontainer != "none" && !configuration.devcontainer &&
        ran_in_devcontainer(record)) {
        configuration.obstacle = Error{fmt::format(
            "{0} began in a devcontainer, and {1} is not trusted as it is now. Run `berm trust`, or go on without it: "
            "`berm resume {0} --devcontainer none`",
            record.name, unchosen->value)};
    }
    for (const auto& given : configuration.left_out) {
        if ((given.is(setting::image) || given.is(setting::compose)) && record.configured.has(*given.spec) &&
            !configuration.settings.written.has(*given.spec)) {
            configuration.obstacle =
                Error{fmt::format("{} began with the `{}` of {}, which is not trusted as it is now. Run `berm trust`",
                                  record.name, given.spec->key, project_file_name)};
        }
    }
    const auto& now = configuration.from_files;
    Options kept;
    for (const auto* list : {&setting::freeze, &setting::tests, &setting::hold_out}) {
        for (const auto& line : record.configured.all(*list)) {
            if (!contains(now.all(*list), line)) kept.add(*list, {line});
        }
    }
    if (!now.has(setting::verify)) kept.add(setting::verify, record.configured.all(setting::verify));
    configuration.from_files = kept.followed_by(now);
    configuration.settings = Settings(kept.followed_by(configuration.settings.written));
    return configuration;
}

}  // namespace berm
