#pragma once

// Makes one test report of all that a clean room sent, in which no test is counted twice.

#include "base/path.hpp"
#include "protocol/report_messages.hpp"
#include "protocol/test_report.hpp"

namespace berm::results {

// Each piece is a whole file.
TestReport report_of(const std::vector<protocol::ReportPiece>& files, const Path& project);

}  // namespace berm::results
