#pragma once

#include "helpers/review/page/html.hpp"

namespace berm::review::page {

Html stylesheet();
// Its SHA-256 in base64, by which the page's policy admits it and no other style.
std::string stylesheet_hash();

}  // namespace berm::review::page
