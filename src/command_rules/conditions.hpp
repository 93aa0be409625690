#pragma once

// What a built-in rule asks of a command beyond its words.

#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"

namespace berm {

struct Matched {
    const Exec& exec;
    const Reading& reading;
    const Strings& operands;  // those after the pattern's own
    const Surroundings& surroundings;
};

bool holds(Condition condition, const Matched& command);

// A quick test that is false for nearly every word. Such a word cannot match the rules on credentials and sockets.
bool may_name_forbidden_file(std::string_view word);

// In databases.cpp.
bool writes_to_outer_database(const Matched& command);

}  // namespace berm
