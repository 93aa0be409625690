#pragma once

// A task's spending, as every command prints it with --json.

#include "base/json.hpp"
#include "protocol/usage.hpp"

namespace berm {

inline Json usage_to_json(const Usage& usage) {
    return boost::json::object{
        {"requests", usage.requests},
        {"input_tokens", usage.input_tokens},
        {"output_tokens", usage.output_tokens},
        {"cached_tokens", usage.cached_tokens},
        {"estimated_tokens", usage.estimated_tokens},
        {"cost", usage.has_cost() ? Json(static_cast<double>(usage.microdollars) / 1e6) : Json()}};
}

}  // namespace berm
