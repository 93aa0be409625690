#pragma once

#include "rules/plan.hpp"

namespace berm {

// As ustar, with no times or owners, so that the same files give the same bytes. A path has under 100 bytes.
std::string tar_of(const std::vector<PlannedFile>& files);

}  // namespace berm
