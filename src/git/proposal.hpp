#pragma once

// Proposes a branch with a task's work as a pull request, whose text is the evidence on that work.

#include "git/forge.hpp"
#include "git/history.hpp"
#include "git/remote.hpp"

namespace berm {

struct ProposalWish {
    std::string branch;
    std::optional<std::string> remote;  // to push to
    std::optional<std::string> title;
    bool is_draft = false;
};

struct Published {
    std::string url;
    bool is_new = false;
};

// Notes that `merge --into` made this branch of the task's work, so that a proposal may later add to it.
Result<> note_branch_of_task(const Git& git, const std::string& task, const std::string& branch,
                             const ObjectId& commit);

class Proposal {
public:
    // Asks the remote and the forge for all that could stand in the way, and changes nothing there or in the checkout.
    static Result<Proposal> prepare(const Repository& repository, const std::string& task, const ProposalWish& wish);

    // The tip of the local branch, if the task's work has been put on it before.
    [[nodiscard]] const std::optional<ObjectId>& earlier_tip() const { return earlier_tip_; }
    Result<> refuse_if_empty(const Git& git, const ObjectId& commit) const;
    [[nodiscard]] const std::string& target_branch() const { return target_branch_; }
    // Where the change that the pull request shows would begin.
    [[nodiscard]] Result<ObjectId> base_of(const Git& git, const ObjectId& commit) const;
    // Pushes the work, and opens or updates its pull request.
    [[nodiscard]] Result<Published> publish(const Repository& repository, const Work& work,
                                            const std::string& evidence) const;

private:
    Proposal(ProposalWish wish, Remote remote, std::string target_branch, ObjectId target_tip)
        : wish_(std::move(wish)),
          remote_(std::move(remote)),
          target_branch_(std::move(target_branch)),
          target_tip_(std::move(target_tip)) {}
    Result<> look_at_pushed_branch(const Git& git);
    Result<> push(const Repository& repository, const Work& work) const;

    ProposalWish wish_;
    Remote remote_;
    std::string target_branch_;
    ObjectId target_tip_;
    std::unique_ptr<Forge> forge_;
    std::optional<ObjectId> earlier_tip_;
    bool was_pushed_ = false;
};

}  // namespace berm
