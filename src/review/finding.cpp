#include "review/finding.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace berm::review {

std::string Finding::place() const {
    return line == 0 ? path.str() : fmt::format("{}:{}", path, line);
}

std::string_view name_of(Severity severity) {
    constexpr std::array names{"block", "ask", "note"};
    return names.at(static_cast<std::size_t>(severity));
}

void put_risky_first(Findings& findings) {
    std::array<Findings, 3> by_severity;
    for (auto& finding : findings)
        by_severity.at(static_cast<std::size_t>(finding.severity)).push_back(std::move(finding));
    findings.clear();
    for (const auto& alike : by_severity) append(findings, alike);
}

std::string findings_as_text(const Findings& findings, bool coloured) {
    constexpr std::array colours{"1;31", "1;33", "2"};
    std::string text;
    for (const auto& finding : findings) {
        auto label = fmt::format("{:5}", name_of(finding.severity));
        if (coloured)
            label = fmt::format("\033[{}m{}\033[m", colours.at(static_cast<std::size_t>(finding.severity)), label);
        text += fmt::format("{}  {:16}  {}{}{}\n", label, finding.kind, inert(finding.place()),
                            finding.path.empty() ? "" : ": ", inert(finding.message));
    }
    return text;
}

}  // namespace berm::review
