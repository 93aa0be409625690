#pragma once

#include <functional>

#include "cli/commands/commands.hpp"
#include "git/take.hpp"
#include "task/store/project.hpp"
#include "verdict/gate.hpp"

namespace berm::cli {

constexpr OptionSpec accept_option{"accept", Takes::value, "KIND",
                                   "Take it in spite of this kind of finding, as `berm review` names it"};
constexpr OptionSpec squash_option{"squash", Takes::nothing, "", "Make one commit of them"};

// The kinds that --accept names.
Result<Strings> accepted_kinds(const Arguments& arguments);
Result<Consent> consent_in(const Arguments& arguments);

using Taker = std::function<Result<Taken>(const Project&, const Task&, const Work&)>;
// What `merge` and `apply` share: finding the work, the refusals, the record and the report.
Result<int> take_task(const Arguments& arguments, Taking asked, const Taker& take);

}  // namespace berm::cli
