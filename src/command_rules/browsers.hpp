#pragma once

// Recognises the start of a browser whose own sandbox needs user namespaces, which a task does not have by default.

#include "command_rules/judge.hpp"

namespace berm {

// By its name alone: Chromium, or a program that is built on it.
bool is_browser(const Path& program);
bool needs_user_namespaces(const Exec& exec);
std::string advice_for_browser(std::string_view program);

}  // namespace berm
