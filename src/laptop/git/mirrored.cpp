#include "laptop/git/mirrored.hpp"

#include "boundary/view/secret_files.hpp"
#include "git/dependencies.hpp"
#include "git/shared_config.hpp"
#include "git/snapshot.hpp"
#include "git/status_memo.hpp"
#include "git/uncommitted.hpp"

namespace berm::laptop {
namespace {

using remote::Manifest;

// A repository from a stranger may have a link there, to any file of the user's.
std::string plain_contents(const Path& file) {
    return real_path(file).value_or("") == file ? contents_of(file) : "";
}

void add_settings(Manifest& manifest, const Repository& repository) {
    const auto& config = repository.config;
    auto text = config_without_filters(config);
    for (const auto& entry : config.entries()) {
        const ConfigKey key(entry.key);
        if (entry.key == "init.defaultbranch" || (key.section == "branch" && key.field == "merge"))
            text += config_line(entry.key, entry.value);
        if (key.section == "branch" && key.field == "remote")
            text += config_line(entry.key, without_credentials(entry.value));
    }
    std::string filters;
    for (const auto& name : config.filters())
        filters += fmt::format("{} {}\n", config.blocked_filters().contains(name) ? "blocked" : "runs", name);
    manifest.set("config", text);
    manifest.set("filters", filters);
    manifest.set("exclude", personal_ignore_rules(repository));
    manifest.set("attributes", plain_contents(repository.common_directory / "info/attributes"));
    manifest.set("shallow", plain_contents(repository.common_directory / "shallow"));
}

Result<> add_large_files(Manifest& manifest, const Repository& repository, const std::string& commit) {
    if (!repository.config.has_lfs() || !exists(repository.common_directory / "lfs")) return {};
    const auto listing = TRY(repository.git.run({"lfs", "ls-files", "--long", commit}));
    for (const auto line : split(listing, '\n')) {
        const std::string id(cut(line, ' ').first);
        const auto file = is_object_id(id) ? remote::large_file_path(repository, id) : Path();
        if (!file.empty() && real_path(file).value_or("") == file) manifest.set("lfs/" + id, "held");
    }
    return {};
}

// In the middle of a merge, the index is no tree.
Result<ObjectId> commit_of_index(const Repository& repository, const Checkout& checkout, const Path& copy) {
    if (checkout.head && checkout.staged.empty()) return *checkout.head;
    TRY(copy_tree(repository.git_directory / "index", copy));
    const auto git = repository.git.with_index(copy);
    if (checkout.head && !TRY(git.run({"ls-files", "--unmerged"})).empty()) return *checkout.head;
    return make_commit(repository, {TRY(git.run_for_id({"write-tree", "--missing-ok"})), checkout.head,
                                    uncommitted_subject, TRY(fixed_authorship(git, checkout.head))});
}

Strings with_trees(const Strings& commits) {
    auto all = commits;
    for (const auto& commit : commits) all.push_back(commit + "^{tree}");
    return all;
}

}  // namespace

Mirrored::Mirrored(const Repository& mirrored, const Note& its_note, const Path& prefix,
                   const std::vector<Strings>& hidden, const Path& scratch)
    : Tracked{mirrored,
              !prefix.empty(),
              its_note,
              {mirrored, its_note, prefix, hidden, scratch},
              Manifest::load(its_note.manifest_file())},
      scratch_(scratch),
      names_(place()) {}

protocol::RepositoryPlace Mirrored::place() const {
    return {repository.top, repository.git_directory, repository.common_directory};
}

Result<std::map<std::string, TaskBranch>> Mirrored::task_branches() const {
    const std::array<std::pair<std::string, std::optional<ObjectId> TaskBranch::*>, 3> kinds{
        {{std::string(remote::task_branches), &TaskBranch::own},
         {note.ref_prefix() + "seen/", &TaskBranch::seen},
         {note.ref_prefix() + "latest/", &TaskBranch::latest}}};
    std::map<std::string, TaskBranch> branches;
    for (const auto& [ref, id] : TRY(list_refs(repository.git, {kinds[0].first, kinds[1].first, kinds[2].first}))) {
        for (const auto& [prefix, member] : kinds) {
            if (ref.starts_with(prefix)) branches[ref.substr(prefix.size())].*member = id;
        }
    }
    return branches;
}

Result<std::map<std::string, ObjectId>> Mirrored::saved_work() const {
    const auto prefix = note.ref_prefix() + "saved/";
    std::map<std::string, ObjectId> saved;
    for (const auto& [ref, id] : TRY(list_refs(repository.git, {prefix}))) saved.emplace(ref.substr(prefix.size()), id);
    return saved;
}

Result<> Mirrored::look() {
    auto checkout = TRY(recall_checkout(repository, Wanted::everything, note.folder / "memos"));
    secrets_ = leave_out_secrets(repository.top, checkout);
    std::ranges::copy_if(checkout.ignored, std::back_inserter(secrets_), is_env_file);
    std::erase_if(secrets_, [this](const Path& path) { return redactor.hides(path); });
    std::erase_if(checkout.edited, [this](const Path& path) { return redactor.hides(path); });
    ScratchFolder::remove_stale(scratch_);
    const auto folder = TRY(ScratchFolder::make_in(scratch_));
    const auto snapshot = TRY(snapshot_checkout(repository, checkout, folder.path() / "files"));
    notices = snapshot.notices;
    for (const auto& path : checkout.nested_repositories)
        notices.push_back(fmt::format("{} was left out: it is a repository of its own, and not a submodule", path));
    std::vector<Path> submodules;
    const auto entries = TRY(repository.git.run({"ls-files", "--stage", "-z"}));
    for (const auto entry : split(entries, '\0')) {
        if (!entry.starts_with(gitlink_mode)) continue;
        const Path path = cut(entry, '\t').second;
        if (!contains(submodules, path) && !redactor.hides(path, true) && exists(repository.top / path / ".git"))
            submodules.push_back(path);
    }
    const auto staged = TRY(commit_of_index(repository, checkout, folder.path() / "staged"));
    state_ = {std::move(checkout), snapshot.commit, staged, std::move(submodules)};
    return {};
}

std::vector<Path> Mirrored::submodules() const {
    if (state_) return state_->submodules;
    const auto listed = held.get(names_.value("submodules"));
    const auto paths = split(listed, '\0');
    return {paths.begin(), paths.end()};
}

std::set<Path> Mirrored::dependencies() const {
    std::set<Path> folders;
    for (const auto& found : find_dependencies(repository.top, state_.value().checkout.ignored)) {
        if (is_folder(repository.top / found.root)) folders.insert(found.root);
    }
    return folders;
}

Result<bool> Mirrored::is_redacted() {
    const auto head = state_ ? state_->checkout.head : std::nullopt;
    return head && TRY(redactor.for_rig(*head)) != *head;
}

Result<ObjectId> Mirrored::send_along(const ObjectId& commit) {
    auto rigs = TRY(redactor.for_rig(commit));
    send_ref("refs/berm-laptop/named/" + rigs.str(), rigs);
    return rigs;
}

Result<bool> Mirrored::goes_as_it_is(const std::string& ref, const ObjectId& commit) {
    const auto is_beneath = [&](const char* folder) { return ref.starts_with(folder); };
    return std::ranges::any_of(std::array{"refs/heads/", "refs/remotes/", "refs/tags/"}, is_beneath) &&
           !ref.starts_with(remote::task_branches) && TRY(redactor.for_rig(commit)) == commit;
}

// A ref whose history has a hidden file stays behind, unless a made-up commit stands for it already.
Result<> Mirrored::add_refs(Manifest& manifest) {
    constexpr const char* format =
        "--format=%(refname) %(objectname) %(if)%(*objecttype)%(then)%(*objecttype) "
        "%(*objectname)%(else)%(objecttype) %(objectname)%(end) %(symref)";
    const auto listing = TRY(repository.git.run({"for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"}));
    enum Field : std::uint8_t { name, object, type, commit, target };
    std::vector<Strings> refs;
    Strings commits;
    for (const auto line : split(listing, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() <= commit || fields[type] != "commit" || line.starts_with(remote::task_branches)) continue;
        commits.push_back(refs.emplace_back(fields.begin(), fields.end())[commit]);
    }
    const auto tainted = TRY(redactor.tainted(commits));
    for (const auto& ref : refs) {
        if (!tainted.contains(ref[commit])) {
            manifest.set(ref[name], ref[object]);
        } else if (const auto made_up = TRY(redactor.earlier_for_rig(TRY(ObjectId::parse(ref[commit]))))) {
            manifest.set(ref[name], made_up->str());
        }
    }
    for (const auto& ref : refs) {
        if (ref.size() > target && !manifest.get(ref[target]).empty())
            manifest.set(ref[name], std::string(remote::symbolic_mark) + ref[target]);
    }
    for (const auto& [ref, id] : extra_refs_) manifest.set(ref, id.str());
    return {};
}

Result<> Mirrored::add_checkout(Manifest& manifest, const State& state) {
    const auto& head = state.checkout.head;
    const auto rigs_head = head ? TRY(redactor.for_rig(*head)).str() : "";
    const auto files = TRY(redactor.files_for_rig(state.files, head)).str();
    manifest.set(names_.commit("head"), rigs_head);
    manifest.set(names_.commit("files"), files);
    manifest.set(names_.commit("staged"), TRY(redactor.files_for_rig(state.staged, head)).str());
    // A task's branch moves on the rig, and must not take the mirror's files with it.
    const auto branch = "refs/heads/" + state.checkout.branch;
    const bool is_detached = head && (state.checkout.branch.empty() || branch.starts_with(remote::task_branches));
    manifest.set(names_.value("HEAD"), is_detached ? rigs_head : std::string(remote::symbolic_mark) + branch);
    manifest.set(names_.value("sparse"), plain_contents(repository.git_directory / "info/sparse-checkout"));
    manifest.set(names_.value("submodules"), nul_terminated(state.submodules));
    return add_large_files(manifest, repository, files);
}

Strings Mirrored::commits_of_checkout(const Manifest& manifest) const {
    Strings commits;
    for (const auto* which : {"head", "staged", "files"}) {
        if (const auto id = manifest.get(names_.commit(which)); is_object_id(id) && !contains(commits, id))
            commits.push_back(id);
    }
    return commits;
}

Result<> Mirrored::add_objects(remote::ParcelFiles& parcel, const Manifest& wanted) const {
    // Once a shallow clone has been deepened, the old tips reach more than the rig has.
    const bool is_deepened = wanted.get("shallow") != held.get("shallow");
    const auto old = is_deepened ? Strings{} : held.objects();
    const auto missing = remote::missing_from(old, wanted.objects());
    // git passes over the files of a commit that is no parent of a new one, such as the latest uncommitted work.
    const auto old_trees = is_deepened ? Strings{} : with_trees(commits_of_checkout(held));
    auto there = old;
    append(there, old_trees);
    if (!missing.empty()) TRY(parcel.add_pack(repository, missing, TRY(remote::present_among(repository.git, there))));

    // A partial clone may have fetched files since their commit went.
    const auto is_same = [&](const std::string& name) { return wanted.get(name) == held.get(name); };
    const bool has_same_paths = is_same(names_.value("sparse")) && is_same("config");
    if (repository.config.is_partial_clone() && !old.empty() && !(has_same_paths && is_same(names_.commit("files")))) {
        const Strings before{held.get(names_.commit("files")) + "^{tree}"};
        TRY(parcel.add_pack(
            repository, {wanted.get(names_.commit("files")) + "^{tree}"},
            has_same_paths && is_known() ? TRY(remote::present_among(repository.git, before)) : Strings{}));
    }
    for (const auto& [id, mark] : wanted.beneath("lfs/")) {
        if (held.get("lfs/" + id).empty()) parcel.add_large_file(repository, id);
    }
    return {};
}

Result<protocol::CheckoutNews> Mirrored::news(bool with_state, remote::ParcelFiles& parcel) {
    protocol::CheckoutNews news{.place = place(), .has_state = with_state, .last_listing = note.listing};
    if (note.common_directory != repository.common_directory && repository.common_directory == repository.top / ".git")
        news.moved_from = note.common_directory.parent();
    Strings tips;
    for (const auto& [task, branch] : TRY(task_branches())) {
        if (branch.latest) tips.push_back(branch.latest->str());
        if (!with_state || !branch.own || !branch.seen) continue;
        const Work edit{TRY(redactor.for_laptop(*branch.seen)), *branch.own};
        if (edit.base == edit.tip) continue;
        TRY(redactor.keep_messages_of(edit));
        news.edits.push_back({task, branch.seen->str(), TRY(send_along(edit.tip)).str()});
    }
    for (const auto& [name, tip] : TRY(saved_work())) tips.push_back(tip.str());
    if (!with_state) {
        has = TRY(remote::present_among(repository.git, with_trees(commits_of_checkout(held))));
    } else {
        auto& wanted = sending_.emplace();
        add_settings(wanted, repository);
        // The repository's other worktrees, and large files, stay as they are.
        for (const auto& [name, value] : held.facts().all) {
            const bool is_kept =
                name.starts_with("lfs/") || name.starts_with("checkout/") ||
                (name.starts_with("refs/berm-laptop/") && !name.starts_with("refs/berm-laptop/named/") &&
                 wanted.get("shallow") == held.get("shallow"));
            if (is_kept) wanted.set(name, value);
        }
        TRY(add_checkout(wanted, state_.value()));
        TRY(add_refs(wanted));
        TRY(add_objects(parcel, wanted));
        news.since = held.digest();
        news.changed = wanted.changes_since(held);
        news.parcel = parcel.parcel();
        has = with_trees(commits_of_checkout(wanted));
    }
    append(has, remote::missing_from(has, tips));
    news.has = has;
    return news;
}

Result<> Mirrored::note_as_sent() {
    if (sending_) {
        held = *std::exchange(sending_, std::nullopt);
        TRY(held.save(note.manifest_file()));
    }
    if (note.common_directory == repository.common_directory) return {};
    return note.change([this](Note& moved) -> Result<> {
        moved.common_directory = repository.common_directory;
        return {};
    });
}

Result<> Mirrored::forget_what_was_sent() {
    held = {};
    TRY(remove_tree(note.manifest_file()));
    return delete_refs(repository.git, {note.ref_prefix() + "real", note.ref_prefix() + "made-up"});
}

}  // namespace berm::laptop
