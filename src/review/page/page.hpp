#pragma once

#include "review/page/patch.hpp"
#include "review/page/timeline.hpp"

namespace berm::review {

struct VerdictView {
    std::string word = "unverified";  // or "passed" or "failed"
    std::string explanation;
    std::string output;  // of the verify command; only its end is shown
    Strings evidence;    // what the tests show of the change
};

// All that a review page shows. Any string in it may be hostile.
struct Page {
    struct Fact {
        std::string label;
        std::string value;
    };
    struct Step {
        std::string command;
        std::string purpose;
    };

    std::string task;
    std::string command;
    std::vector<Fact> facts;
    VerdictView verdict;
    Findings findings;
    page::Timeline timeline;
    page::Patch patch;
    std::vector<Step> next;
};

// One HTML document of bounded size, which runs nothing and loads nothing.
std::string render(const Page& page);

}  // namespace berm::review
