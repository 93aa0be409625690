#include "settings/command.hpp"

namespace berm {

std::string_view release_version() {
    return BERM_VERSION;
}

}  // namespace berm
