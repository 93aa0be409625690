#pragma once

// What a Python project's tests need installed, from its manifests, its task runners' settings and its CI.

#include <set>

#include "helpers/inspect/stacks.hpp"
#include "helpers/inspect/stacks/python_text.hpp"

namespace berm::stacks {

struct PythonProject {
    Manifest pyproject;
    IniLines setup_cfg;
    IniLines tox_ini;
    std::string setup_py;
    std::string pytest_settings;  // as "key = value" lines
    std::vector<Path> test_files;
    std::string test_sample;
};

// Every word here is checked to be safe in a shell command.
struct PythonNeeds {
    Strings extras;
    Strings groups;  // of PEP 735, or Poetry's
    Strings files;   // of requirements
    std::vector<Requirement> packages;
    std::set<std::string> declared;  // the names that the extras, the groups and the files bring
};

PythonNeeds python_needs(const ProjectFiles& files, const std::vector<CiJob>& ci, const PythonProject& project);
// Adds a requirement, unless it is not plain or its package is there already.
void add_package(PythonNeeds& needs, std::string_view requirement);

}  // namespace berm::stacks
