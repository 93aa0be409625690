#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::guest {

// Given one line with its end, it returns what to show in its place.
using LineFilter = std::function<std::string(std::string_view line)>;

// Runs a program with its output and errors passed through a filter, and returns its exit status. It does not wait for
// what the program leaves running.
Result<int> run_filtered(const Strings& command, const LineFilter& filter);

}  // namespace berm::guest
