#pragma once

// Writes the review page: the verdict, findings, log and diff of a task, as one HTML document.

#include "helpers/review/page/patch.hpp"
#include "helpers/review/page/timeline.hpp"

namespace berm::review {

// All that a review page shows. Any string in it may be hostile.
struct Page : PageFacts {
    page::Timeline timeline;
    page::Patch patch;
};

// One HTML document of bounded size, which runs nothing and loads nothing.
std::string render(const Page& page);

}  // namespace berm::review
