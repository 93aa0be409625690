#pragma once

// Gathers a clean room's reports and output, unread and within the limits, and has berm-results parse them.

#include "protocol/report_messages.hpp"

namespace berm {

class ReportReader {
public:
    explicit ReportReader(Path project) : project_(std::move(project)) {}

    void take(const protocol::ReportPiece& piece);
    void take_output(std::string_view bytes);
    // Whatever goes wrong is the report's `problem`.
    TestReport read();

private:
    Path project_;
    std::vector<protocol::ReportPiece> pieces_;
    std::size_t held_ = 0;
    std::size_t bytes_ = 0;
    std::size_t files_ = 0;
    std::string screen_;
    bool screen_overflowed_ = false;
    std::string problem_;
};

// Whether a report has only what berm-results may say: names that are bounded and inert.
bool is_checked(const TestReport& report);

}  // namespace berm
