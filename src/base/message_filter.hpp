#pragma once

// Lets a process reword all that it says with `say`.

#include <string>

namespace berm {

using MessageFilter = std::string (*)(std::string);
void set_message_filter(MessageFilter filter);

}  // namespace berm
