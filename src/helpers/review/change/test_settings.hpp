#pragma once

// Compares the part of a manifest that steers the tests. The rest, such as its dependencies, is free to change.

#include "review/finding.hpp"

namespace berm::review {

// Whether the test settings were changed, added or removed, or are now unreadable. An absent file is an empty text.
bool test_settings_differ(const Path& manifest, std::string_view before, std::string_view after);

}  // namespace berm::review
