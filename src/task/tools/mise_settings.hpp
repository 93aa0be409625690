#pragma once

// Takes from one of the user's files for mise the lines that choose versions, and the harmless variables.

#include "base/text.hpp"

namespace berm::tools {

struct MiseSettings {
    std::string text;  // whole lines of the original
    Strings left_out;  // the keys that would have mattered
};

MiseSettings screen_mise_settings(std::string_view original);

}  // namespace berm::tools
