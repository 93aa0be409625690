#pragma once

// A rough reading of the commands in a project's CI. They are hints: every word is checked before it is used.

#include "helpers/inspect/stacks/project_files.hpp"

namespace berm::stacks {

// A command's words, without their quotes.
using Command = Strings;

struct CiJob {
    std::string name;
    std::vector<Command> commands;
};

// The simple commands of a shell script.
std::vector<Command> commands_in(std::string_view script);
// The jobs of a workflow. A file with no `jobs:` is one job.
std::vector<CiJob> jobs_in(std::string_view workflow);
// The project's jobs, without those whose name shows that they do not run the usual tests.
std::vector<CiJob> ci_jobs(const ProjectFiles& files);
// The jobs' commands that have all of these words.
std::vector<Command> commands_with(const std::vector<CiJob>& jobs, std::string_view words);
// What a command gives for any of these options, as "-r X" or "-r=X".
Strings option_values(const Command& command, std::string_view options);

}  // namespace berm::stacks
