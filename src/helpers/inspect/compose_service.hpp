#pragma once

// Reads the keys of one service, in the long form that Compose prints.

#include "base/json.hpp"
#include "protocol/inspect_messages.hpp"

namespace berm::compose {

// What services call a task that takes no service's place.
constexpr const char* nameless_task = "berm-task";

// Adds what is left out of the service to the lists of `found`.
Result<ServiceSpec> read_service(const Json& whole, const std::string& name, const protocol::ParseComposition& request,
                                 Composition& found);

// Does nothing where the text is no host name.
void add_alias(ServiceSpec& service, std::string_view text);

}  // namespace berm::compose
