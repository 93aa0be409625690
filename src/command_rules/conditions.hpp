#pragma once

#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"

// What a built-in rule asks of a command beyond its words.
namespace berm {

struct Matched {
    const Exec& exec;
    const Reading& reading;
    const Strings& operands;  // those after the pattern's own
    const Surroundings& surroundings;
};

bool holds(Condition condition, const Matched& command);

// False for nearly every word: no rule that is about all programs can match for it.
bool may_name_forbidden_file(std::string_view word);

// In deletion.cpp. They look at the disk, since links decide where a deletion lands.
bool deletes_everything(const Matched& command);
bool deletes_outside(const Matched& command);

// In databases.cpp.
bool writes_to_outer_database(const Matched& command);

}  // namespace berm
