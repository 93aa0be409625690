#pragma once

// The review page's account of a loop: each step, the attempts side by side, and a chart of the rounds.

#include "helpers/review/page/html.hpp"
#include "protocol/findings.hpp"

namespace berm::review::page {

Html plan_steps(const LoopReport& loop);
// The first row has the headings.
Html attempts_table(const std::vector<Strings>& rows);
// Empty where no round has tests or tokens to show.
Html chart_of_rounds(const std::vector<RoundReport>& rounds);

}  // namespace berm::review::page
