#include "git/taker.hpp"

#include "git/checkout.hpp"

namespace berm {
namespace {

class TakerHere : public Taker {
public:
    TakerHere(std::string task, TakeWish wish, Path scratch)
        : task_(std::move(task)), wish_(std::move(wish)), scratch_(std::move(scratch)) {}

    Result<ProposalFacts> prepare_proposal(const Repository& repository) override {
        if (!wish_.proposal) return fail("no pull request was asked for");
        const auto& proposal = proposal_.emplace(TRY(Proposal::prepare(repository, task_, *wish_.proposal)));
        return ProposalFacts{proposal.earlier_tip(), proposal.target_branch()};
    }

    Result<std::vector<Taken>> take(const std::vector<TakeOrder>& orders) override {
        std::vector<Taken> all;
        std::vector<Taken::Step> steps;
        for (const auto& order : orders) {
            auto& taken = all.emplace_back(TRY(plan(order)));
            if (!taken.conflicts.empty()) return all;
            append(steps, taken.steps);
            if (!proposal_ || !taken.commit) continue;
            TRY(proposal_->refuse_if_empty(order.repository.git, *taken.commit));
            taken.proposed_from = TRY(proposal_->base_of(order.repository.git, *taken.commit));
        }
        TRY(carry_out(steps));
        for (std::size_t at = 0; const auto& taken : all) {
            if (taken.proposed_from && taken.commit)
                proposed_.emplace(orders[at].repository, Work{*taken.proposed_from, *taken.commit});
            ++at;
        }
        return all;
    }

    Result<Published> publish(const std::string& evidence) override {
        if (!proposal_ || !proposed_) return fail("there is no work to propose");
        return proposal_->publish(proposed_->first, proposed_->second, evidence);
    }

private:
    [[nodiscard]] Result<Taken> plan(const TakeOrder& order) const {
        const auto& repository = order.repository;
        if (wish_.as_edits) return apply_work(repository, order.wanted.work, scratch_);
        const Replay how{.squash = order.squashes,
                         .sign = repository.config.is_true("commit.gpgsign"),
                         .may_rewrite = true,  // the gate has asked
                         .squashed_message = order.squashed_message,
                         .lists_subjects = !wish_.message};
        if (!wish_.into) return merge_work(repository, order.wanted, how, scratch_);
        const auto earlier_tip = proposal_ ? proposal_->earlier_tip() : std::nullopt;
        auto taken = TRY(branch_work(repository, order.wanted, how, *wish_.into, earlier_tip));
        if (!taken.commit || earlier_tip) return taken;
        const auto note = [git = repository.git, task = task_, branch = *wish_.into, commit = *taken.commit] {
            return note_branch_of_task(git, task, branch, commit);
        };
        // Without its branch, the note means nothing.
        taken.steps.push_back({note, [] { return Result<>{}; }});
        return taken;
    }

    std::string task_;
    TakeWish wish_;
    Path scratch_;
    std::optional<Proposal> proposal_;
    std::optional<std::pair<Repository, Work>> proposed_;
};

}  // namespace

std::unique_ptr<Taker> taker_here(std::string task, TakeWish wish, Path scratch) {
    return std::make_unique<TakerHere>(std::move(task), std::move(wish), std::move(scratch));
}

Result<> refuse_own_branch(const Repository& repository, const std::string& task) {
    if (TRY(worktree_of(repository, "refs/heads/agent/" + task)) != repository.top) return {};
    return fail("this checkout is on agent/{} itself. Go to the one that should get the work", task);
}

}  // namespace berm
