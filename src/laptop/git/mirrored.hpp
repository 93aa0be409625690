#pragma once

// One of the laptop's repositories, as a call sees it: its state, and what of that the rig's mirror still needs.

#include "git/checkout.hpp"
#include "laptop/git/redactor.hpp"
#include "remote/parcel.hpp"

namespace berm::laptop {

// A task's branch here, and on the rig. The refs that note it are PREFIX/seen/TASK and PREFIX/latest/TASK.
struct TaskBranch {
    std::optional<ObjectId> own;     // agent/TASK in this repository
    std::optional<ObjectId> seen;    // the rig's tip when the two were last in step
    std::optional<ObjectId> latest;  // the rig's tip at the latest call
};

// What the parts of a call share of a repository.
struct Tracked {
    Repository repository;
    bool is_submodule = false;
    Note note;
    Redactor redactor;
    remote::Manifest held;  // by the rig, as far as the laptop knows
    Strings notices;        // on what `look` has left out
    Strings has;            // the revisions on which the rig may build a pack
};

class Mirrored : public Tracked {
public:
    Mirrored(const Repository& mirrored, const Note& its_note, const Path& prefix, const std::vector<Strings>& hidden,
             const Path& scratch);

    [[nodiscard]] protocol::RepositoryPlace place() const;
    [[nodiscard]] Result<std::map<std::string, TaskBranch>> task_branches() const;
    // The rig's commits for what tasks have saved beside their branches, by their names beneath refs/berm/.
    [[nodiscard]] Result<std::map<std::string, ObjectId>> saved_work() const;
    // Whether the rig has been sent this checkout.
    [[nodiscard]] bool is_known() const { return !held.get(names_.commit("files")).empty(); }

    // Makes commits of the uncommitted work, and finds the submodules.
    Result<> look();
    // The submodules that are checked out, as of `look`, or else of the latest call.
    [[nodiscard]] std::vector<Path> submodules() const;
    // The untracked files that `look` has left out as secrets.
    [[nodiscard]] const std::vector<Path>& secrets() const { return secrets_; }
    // The installed dependencies that `look` has found, which never travel.
    [[nodiscard]] std::set<Path> dependencies() const;
    Result<bool> is_redacted();
    // Has a commit go with the next state. Returns the rig's commit for it.
    Result<ObjectId> send_along(const ObjectId& commit);
    void send_ref(const std::string& ref, const ObjectId& commit) { extra_refs_.insert_or_assign(ref, commit); }
    // Whether a ref of the laptop's means that commit on the rig.
    [[nodiscard]] Result<bool> goes_as_it_is(const std::string& ref, const ObjectId& commit);

    // Without the state, which needs `look`, the news only says what the laptop has. `parcel` gets what must follow.
    Result<protocol::CheckoutNews> news(bool with_state, remote::ParcelFiles& parcel);
    // The rig has taken the latest news.
    Result<> note_as_sent();
    // The rig has no tasks of this repository any more.
    Result<> forget_what_was_sent();

private:
    struct State {
        Checkout checkout;
        ObjectId files;
        ObjectId staged;
        std::vector<Path> submodules;
    };
    Result<> add_refs(remote::Manifest& manifest);
    Result<> add_checkout(remote::Manifest& manifest, const State& state);
    Result<> add_objects(remote::ParcelFiles& parcel, const remote::Manifest& wanted) const;
    [[nodiscard]] Strings commits_of_checkout(const remote::Manifest& manifest) const;

    Path scratch_;
    remote::CheckoutNames names_;
    std::optional<State> state_;
    std::vector<Path> secrets_;
    std::map<std::string, ObjectId> extra_refs_;
    std::optional<remote::Manifest> sending_;
};

}  // namespace berm::laptop
