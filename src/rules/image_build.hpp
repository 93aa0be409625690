#pragma once

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

struct ImageBuild {
    Path dockerfile;   // relative to the project
    std::string text;  // of that file, as it was trusted
    Path context;
    Strings arguments;  // NAME=VALUE
    std::string target;
};

}  // namespace berm
