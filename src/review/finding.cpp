#include "review/finding.hpp"

namespace berm::review {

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

std::string summarize(const Scan& scan) {
    Strings kinds;
    std::size_t serious = 0;
    for (const auto& finding : scan.findings) {
        if (!finding.holds_back()) continue;
        ++serious;
        if (!contains(kinds, finding.kind)) kinds.push_back(finding.kind);
    }
    const auto verdict = serious == 0
                             ? "no pattern of an attack matched"
                             : fmt::format("{} to read first ({})", count_of(serious, "finding"), join(kinds, ", "));
    return fmt::format("Scanned {}: {}, and {}", count_of(scan.files, "file"), verdict,
                       count_of(scan.findings.size() - serious, "note"));
}

bool has_test_settings(const Path& manifest) {
    return contains(split("package.json pyproject.toml setup.cfg Cargo.toml Makefile makefile GNUmakefile", ' '),
                    manifest.name());
}

}  // namespace berm::review
