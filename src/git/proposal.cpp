#include "git/proposal.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "git/checkout.hpp"
#include "git/take.hpp"

namespace berm {
namespace {

std::string ref_for_branch_of(const std::string& task, const std::string& branch) {
    return fmt::format("refs/berm/{}/into/{}", task, digest_of({branch}));
}

// Nothing for a branch that is yet to be made.
Result<std::optional<ObjectId>> tip_of_own_branch(const Repository& repository, const std::string& task,
                                                  const std::string& branch) {
    const auto& git = repository.git;
    TRY(check_branch_name(git, branch));
    auto tip = TRY(find_ref(git, "refs/heads/" + branch));
    if (!tip) return std::nullopt;
    const auto made = TRY(find_ref(git, ref_for_branch_of(task, branch)));
    if (!made || !TRY(is_ancestor(git, *made, *tip)))
        return fail("the branch {} exists already, and was not made from {}. Give --into a new name", branch, task);
    if (const auto worktree = TRY(worktree_of(repository, "refs/heads/" + branch)))
        return fail("{} is checked out in {}. Switch that to the branch that the pull request is for", branch,
                    *worktree);
    return tip;
}

// The subject of a lone commit, or else the branch's name. A title has no way to quote, so a subject does not serve if
// a forge could take a part of it for a mention, a reference, a link or markup.
Result<std::string> usual_title(const Git& git, const Work& work, const std::string& branch) {
    const auto listing =
        TRY(git.run({"rev-list", "-2", "--no-commit-header", "--format=.%s", work.tip.str(), "^" + work.base.str()}));
    const auto subjects = split(listing, '\n');
    const auto subject = subjects.size() == 1 ? subject_line_of(subjects.front().substr(1)) : "";
    const bool is_plain = subject.find_first_of("@#!&%~$<>[]\\") == std::string::npos && !mentions(subject, "://") &&
                          !mentions(lower_case(subject), "www.");
    return is_plain && !subject.empty() ? subject : branch;
}

// Whatever people wrote around the earlier evidence stays.
std::string with_evidence(std::string text, const std::string& evidence) {
    constexpr std::string_view opening = "<!-- berm: evidence -->";
    constexpr std::string_view closing = "<!-- berm: end of evidence -->";
    const auto marked = fmt::format("{}\n\n{}\n{}", opening, evidence, closing);
    const auto begin = text.find(opening);
    const auto end = text.rfind(closing);
    if (begin < end && end != std::string::npos) return text.replace(begin, end + closing.size() - begin, marked);
    return text.empty() ? marked : fmt::format("{}\n\n{}", text, marked);
}

}  // namespace

Result<> note_branch_of_task(const Git& git, const std::string& task, const std::string& branch,
                             const ObjectId& commit) {
    return set_ref(git, ref_for_branch_of(task, branch), commit);
}

Result<Proposal> Proposal::prepare(const Repository& repository, const std::string& task, const ProposalWish& wish) {
    const auto earlier_tip = TRY(tip_of_own_branch(repository, task, wish.branch));
    const auto upstream = TRY(upstream_of_checkout(repository));
    const auto head = TRY(find_commit(repository.git, "HEAD"));
    if (!head || upstream.local_branch.empty())
        return fail("--pr: this checkout is on no branch. Switch to the one that the pull request is for");
    const auto source = TRY(Remote::to_push_to(repository, wish.remote));
    const auto target = upstream.remote.empty() ? source : TRY(Remote::to_fetch_from(repository, upstream.remote));
    const auto& target_branch = upstream.branch.empty() ? upstream.local_branch : upstream.branch;
    auto forge = TRY(
        Forge::on({source.address(), wish.branch, target.address(), target_branch}, repository.git.variable("PATH")));
    TRY(forge->find());  // which fails without a login

    const auto target_tip = TRY(target.fetch_branch(target_branch));
    if (!target_tip || !TRY(is_ancestor(repository.git, *head, *target_tip)))
        return refuse(
            "nothing was changed: {} has commits that {} lacks, and the pull request would publish them. "
            "Push them first, with `{}`",
            upstream.local_branch, target.name(), shell_words({"git", "push", target.name(), "HEAD:" + target_branch}));
    Proposal proposal(wish, source, target_branch, *target_tip);
    proposal.forge_ = std::move(forge);
    proposal.earlier_tip_ = earlier_tip;
    TRY(proposal.look_at_pushed_branch(repository.git));
    return proposal;
}

// A push to a branch that is not the task's would land the work there with no review.
Result<> Proposal::look_at_pushed_branch(const Git& git) {
    const auto& branch = wish_.branch;
    const auto pushed = TRY(remote_.fetch_branch(branch));
    if (!pushed) return {};
    const auto shared = earlier_tip_ ? TRY(merge_base(git, *earlier_tip_, *pushed)) : std::nullopt;
    if (!shared || TRY(is_ancestor(git, *shared, target_tip_)))
        return fail("{} has a branch {} already. Give --into a new name", remote_.name(), branch);
    if (shared != pushed)
        return refuse("nothing was changed: {} has commits on {} that yours lacks. Bring them in first, as with `{}`",
                      remote_.name(), branch, shell_words({"git", "fetch", remote_.name(), branch + ":" + branch}));
    was_pushed_ = true;
    return {};
}

Result<> Proposal::refuse_if_empty(const Git& git, const ObjectId& commit) const {
    if (!TRY(is_ancestor(git, commit, target_tip_))) return {};
    return refuse("{} already has all this work, so there is nothing to propose", target_branch_);
}

Result<> Proposal::push(const Repository& repository, const Work& work) const {
    const auto& git = repository.git;
    const Strings search{"grep", "--quiet", "--no-textconv", "filter=lfs", work.tip.str(), "--", "*.gitattributes"};
    if (repository.config.has_lfs() && TRY(git.ask(search))) TRY(remote_.push_large_files(work.tip));
    TRY(remote_.push(work.tip, wish_.branch, was_pushed_ ? Remote::Branch::may_advance : Remote::Branch::must_be_new));
    const auto pushed = fmt::format("refs/remotes/{}/{}", remote_.name(), wish_.branch);
    best_effort(git.run({"branch", "--set-upstream-to=" + pushed, wish_.branch}));
    say(fmt::format("pushed {} to {}", wish_.branch, remote_.name()));
    for (const auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (change.mode == gitlink_mode)
            say(fmt::format("the submodule {} has moved. Push its commit {} yourself", change.path, change.object));
    }
    return {};
}

Result<ObjectId> Proposal::base_of(const Git& git, const ObjectId& commit) const {
    return TRY(merge_base(git, target_tip_, commit)).value_or(target_tip_);
}

Result<Published> Proposal::publish(const Repository& repository, const Work& work, const std::string& evidence) const {
    const auto title = wish_.title ? *wish_.title : TRY(usual_title(repository.git, work, wish_.branch));
    TRY(push(repository, work));
    if (const auto request = TRY(forge_->find())) {
        TRY(forge_->set_text(*request, with_evidence(request->text, evidence)));
        return Published{request->url, false};
    }
    return Published{TRY(forge_->open({title, with_evidence("", evidence), wish_.is_draft})).url, true};
}

}  // namespace berm
