#pragma once

// Puts attempts in the order of their evidence, and writes that as a table. It runs nothing.

#include "task/store/attempt_row.hpp"

namespace berm {

// The best first, and of equals the lower number. Fills in each row's `behind_on`.
void put_best_first(std::vector<AttemptRow>& rows);

// The first row has the headings. A star marks the chosen attempt.
std::vector<Strings> cells_of_attempts(const std::vector<AttemptRow>& rows, std::optional<std::size_t> chosen);
// The same table as inert lines.
Strings table_of_attempts(const std::vector<AttemptRow>& rows, std::optional<std::size_t> chosen);

}  // namespace berm
