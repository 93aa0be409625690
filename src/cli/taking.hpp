#pragma once

#include <functional>

#include "cli/command.hpp"
#include "task/project.hpp"
#include "workspace/take.hpp"

namespace berm::cli {

using Taker = std::function<Result<Taken>(const Project&, const Task&, const Work&)>;
// What the user asked for.
enum class Taking : std::uint8_t { as_commits, as_edits, onto_new_branch };

constexpr OptionSpec accept_option{"accept", Takes::value, "KIND", "Take it in spite of this kind of finding: frozen"};

// What `merge` and `apply` share: finding the work, the refusals, the record and the report.
Result<int> take_task(const Arguments& arguments, Taking asked, const Taker& take);

}  // namespace berm::cli
