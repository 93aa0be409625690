#pragma once

// Works out a starter berm.toml for `berm init`. A stack is one ecosystem of a project, and stacks/ has their readers.

#include "helpers/inspect/stacks/ci.hpp"
#include "helpers/inspect/stacks/words.hpp"
#include "protocol/inspect_messages.hpp"

namespace berm::stacks {

struct Stack {
    std::string family;
    std::string name;
    Strings setup;   // steps, each of which must succeed
    Strings suites;  // commands, each of which runs whatever became of the others
    Strings allow;
    Strings test_places;  // plain paths of tests; a folder's ends with a slash
    Strings notices;      // said only if the stack is used
    bool has_tests = false;
};

// Each gives nothing where the project has no manifest of its kind.
std::optional<Stack> node_stack(const ProjectFiles& files, const std::vector<CiJob>& ci);
std::optional<Stack> python_stack(const ProjectFiles& files, const std::vector<CiJob>& ci);
std::optional<Stack> cargo_stack(const ProjectFiles& files, const std::vector<CiJob>& ci);
std::optional<Stack> go_stack(const ProjectFiles& files);
std::optional<Stack> maven_stack(const ProjectFiles& files);
std::optional<Stack> gradle_stack(const ProjectFiles& files);
std::optional<Stack> cmake_stack(const ProjectFiles& files);
std::optional<Stack> make_stack(const ProjectFiles& files);

// presets/stacks.toml.
const Manifest& stack_presets();
// A list from those presets, separated by single blanks.
std::string preset_list(const std::string& key);

// Where setup puts a package manager that the host lacks. What setup writes in the home is kept.
constexpr std::string_view tools_folder = "$HOME/.berm-tools";

// What berm said of the host, which this helper cannot see.
protocol::InstalledTools& installed_tools();
bool is_installed(const std::string& program);
// Adds a notice if the host lacks the program.
void expect_program(Stack& stack, const std::string& program);
// Allows downloads from a preset that is no registry, and says why.
void allow_for(Stack& stack, const std::string& preset, std::string_view reason);

// A berm.toml for a project that may be hostile. Only words that are checked to be plain get into the file.
StarterFile starter_file(const Path& project, const protocol::InstalledTools& installed);

}  // namespace berm::stacks
