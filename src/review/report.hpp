#pragma once

// The verdict and the findings on a change, for readers outside berm: as Markdown, and as SARIF.

#include "base/git_text.hpp"
#include "review/finding.hpp"

namespace berm::review {

// Any of its text may be the change's own, except for `verdict`.
struct Report {
    struct Side {
        std::string name;
        ObjectId commit;
    };
    Side change;
    Side base;
    std::string size;  // "2 files changed, +10 -3"
    std::string verdict;
    std::string explanation;
    Strings evidence;    // what the tests show of the change
    std::string output;  // of a verify command that failed
    Findings findings;
    Strings accepted;  // kinds of finding

    [[nodiscard]] bool is_accepted(const Finding& finding) const {
        return finding.holds_back() && contains(accepted, finding.kind);
    }
    // The kinds of finding that hold the change back.
    [[nodiscard]] Strings standing() const;
};

// The change's text appears only as code, where it can mention nobody, link nowhere and hold no HTML. The whole fits
// in a comment at GitHub.
std::string as_markdown(const Report& report);
// One line of any text, as code in Markdown.
std::string as_code_span(std::string_view text);

// SARIF 2.1.0, with one result for each finding.
std::string as_sarif(const Report& report);

}  // namespace berm::review
