#pragma once

// The part of a call that raises the laptop's notifications, and tells what happened since the last call.

#include "laptop/call.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> news_part(Call& call);

// The rigs that have told of a question with this id.
Strings rigs_that_asked(const Host& host, const std::string& approval);

}  // namespace berm::laptop
