#pragma once

// The steps of `merge` and `apply` that change the user's repositories. They run where those are: on this machine, or
// on the laptop that drives it.

#include "git/proposal.hpp"
#include "git/take.hpp"

namespace berm {

// What the user typed.
struct TakeWish {
    bool as_edits = false;
    std::optional<std::string> into;
    std::optional<std::string> message;
    std::optional<ProposalWish> proposal;
};

// The work for one repository.
struct TakeOrder {
    Repository repository;
    WorkToMerge wanted;
    bool squashes = false;
    std::string squashed_message;
};

struct ProposalFacts {
    std::optional<ObjectId> earlier_tip;  // of a branch that the task's work has been put on before
    std::string target_branch;
};

class Taker {
public:
    Taker() = default;
    Taker(const Taker&) = delete;
    Taker& operator=(const Taker&) = delete;
    virtual ~Taker() = default;

    // For a wish with a proposal, this comes first.
    virtual Result<ProposalFacts> prepare_proposal(const Repository& repository) = 0;
    // Takes all the work, or none. The list ends early with the first that conflicts.
    virtual Result<std::vector<Taken>> take(const std::vector<TakeOrder>& orders) = 0;
    // For a wish with a proposal, this comes last.
    virtual Result<Published> publish(const std::string& evidence) = 0;
};

std::unique_ptr<Taker> taker_here(std::string task, TakeWish wish, Path scratch);
// Fails for a checkout of the task's own branch.
Result<> refuse_own_branch(const Repository& repository, const std::string& task);

}  // namespace berm
