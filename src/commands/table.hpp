#pragma once

// What each of berm's commands is called and takes. What a command does is in cli/, which a laptop's build lacks.

#include "settings/command.hpp"

namespace berm::cli {

struct Section {
    const char* heading;
    std::vector<Command> commands;
};

// In the order of `berm --help`. No command has its `run` yet.
std::vector<Section> command_table();

}  // namespace berm::cli
