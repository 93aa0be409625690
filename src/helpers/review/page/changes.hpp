#pragma once

// The review page's diff, with each finding beside the line that it is about.

#include <span>

#include "helpers/review/page/html.hpp"
#include "helpers/review/page/patch.hpp"

namespace berm::review::page {

// "bad", "warn" or "plain": the class that gives a colour.
std::string_view tone_of(Severity severity);
// A finding's severity and kind.
Html label_of(const Finding& finding);

class Changes {
public:
    // `findings` has the risky ones first. Both arguments must outlive this object.
    Changes(const Patch& patch, std::span<const Finding> findings);

    // The id of the finding's line, or else of its file. Empty where the page has neither.
    [[nodiscard]] std::string anchor_of(const Finding& finding) const;
    [[nodiscard]] Html html(std::string_view task) const;

private:
    struct Shown {
        const PatchFile* file = nullptr;
        std::vector<const Finding*> findings;
    };

    [[nodiscard]] Html file_html(std::size_t index, bool open, std::string_view task) const;

    std::vector<Shown> files_;
    std::uint64_t files_left_out_;
};

}  // namespace berm::review::page
