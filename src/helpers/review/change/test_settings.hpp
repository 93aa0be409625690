#pragma once

#include "base/path.hpp"
#include "review/finding.hpp"

// A manifest cannot be frozen whole, since it also lists dependencies. These tell the part that steers the tests.
namespace berm::review {

// Whether that part was changed, added or removed, or can no longer be read. An absent file is an empty text.
bool test_settings_differ(const Path& manifest, std::string_view before, std::string_view after);

}  // namespace berm::review
