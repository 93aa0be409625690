#pragma once

// Checks a review page that a helper or a rig has made.

#include <string_view>

namespace berm::review {

// Whether the page has berm's policy, and only the elements and attributes that berm writes. A policy alone would not
// stop a redirect, a look-up of a name, or a link to elsewhere.
bool is_inert_page(std::string_view page);

}  // namespace berm::review
