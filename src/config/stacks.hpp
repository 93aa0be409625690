#pragma once

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

struct StarterFile {
    Strings stacks;  // those that were found
    std::string text;
    Strings families;
    std::string setup;
    Strings notices;  // what the user should know of it, such as a program that is not installed
};

// A berm.toml for a project that may be hostile. Of its text, only words that are checked to be plain get into it.
StarterFile starter_file(const Path& project);

}  // namespace berm
