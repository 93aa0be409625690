#include "commands/taking.hpp"

#include "commands/options.hpp"

namespace berm::cli {
namespace {

Result<std::optional<ProposalWish>> wish_for_proposal(const Options& options) {
    if (!options.has(pr_option)) {
        for (const auto& option : {pr_title_option, pr_draft_option, pr_remote_option}) {
            if (options.has(option)) return fail("--{} is for a pull request. Add --pr, or leave it out", option.name);
        }
        return std::nullopt;
    }
    const auto branch = options.last(into_option);
    if (!branch) return fail("--pr needs a branch to push. Name a new one with --into");
    const auto title = options.last(pr_title_option);
    if (title && trim(*title).empty()) return fail("--title is empty. Give a title, or leave it out");
    return std::optional(ProposalWish{*branch, options.last(pr_remote_option), title, options.has(pr_draft_option)});
}

}  // namespace

Result<TakeWish> wish_to_merge(const Options& options) {
    return TakeWish{.into = options.last(into_option),
                    .message = options.last(message_option),
                    .proposal = TRY(wish_for_proposal(options))};
}

}  // namespace berm::cli
