#pragma once

// What an agent is told about the rules of its sandbox, in Markdown.

#include "settings/settings.hpp"

namespace berm::agents {

enum class Reader : std::uint8_t { in_sandbox, anywhere };

std::string rules_text(const Settings& settings, Reader reader);

// A document with its one marked block set to these rules, and the rest as it was.
Result<std::string> with_rules_block(std::string_view document, const std::string& rules);

}  // namespace berm::agents
