#include "review/report.hpp"

namespace berm::review {
namespace {

std::string inert_and_short(std::string_view text) {
    constexpr std::size_t longest = 1000;
    auto shown = inert(text);
    if (shown.size() <= longest) return shown;
    auto end = longest;
    while (utf8_length(std::string_view(shown).substr(end)) == 0) --end;
    return shown.substr(0, end) + "...";
}

std::string headline_of(const Report& report) {
    if (const auto kinds = report.standing(); !kinds.empty()) return "held back by " + join(kinds, ", ");
    const bool has_accepted =
        std::ranges::any_of(report.findings, [&](const Finding& finding) { return report.is_accepted(finding); });
    return has_accepted ? "with findings that were accepted" : "and no finding holds it back";
}

std::string findings_as_list(const Report& report) {
    constexpr std::size_t longest = 25'000;
    std::string text;
    std::size_t listed = 0;
    for (const auto& finding : report.findings) {
        if (text.size() > longest) break;
        text += fmt::format("- **{}** {}{}{}: {}\n", name_of(finding.severity), finding.kind,
                            report.is_accepted(finding) ? " (accepted)" : "",
                            finding.path.empty() ? "" : " in " + as_code_span(finding.place()),
                            as_code_span(finding.message));
        ++listed;
    }
    if (listed < report.findings.size()) text += fmt::format("- and {} more\n", report.findings.size() - listed);
    return text;
}

// No line can end an indented block, as one could end a fence, or begin with a slash, as GitLab's commands do.
std::string end_as_code_block(std::string_view output) {
    constexpr std::size_t most_lines = 40;
    constexpr std::size_t longest = 8000;
    const auto lines = split(output, '\n');
    std::string block;
    for (auto at = lines.size(); at > 0 && lines.size() - at < most_lines && block.size() < longest; --at)
        block.insert(0, fmt::format("    {}\n", inert_and_short(lines[at - 1])));
    return block;
}

}  // namespace

Strings Report::standing() const {
    Strings kinds;
    for (const auto& finding : findings) {
        if (finding.holds_back() && !is_accepted(finding) && !contains(kinds, finding.kind))
            kinds.push_back(finding.kind);
    }
    return kinds;
}

std::string as_code_span(std::string_view text) {
    auto shown = inert_and_short(text);
    // With no backtick inside, every dialect of Markdown agrees on where the code ends.
    std::ranges::replace(shown, '`', '\'');
    return fmt::format("`{}`", shown.empty() ? " " : shown);
}

std::string as_markdown(const Report& report) {
    auto text = fmt::format("### berm: {}, {}\n\n{} at `{}`, against {} at `{}`: {}\n\n- {}\n", report.verdict,
                            headline_of(report), as_code_span(report.change.name), report.change.commit.brief(),
                            as_code_span(report.base.name), report.base.commit.brief(), report.size,
                            as_code_span(report.explanation));
    for (const auto& line : report.evidence) text += fmt::format("- {}\n", as_code_span(line));
    if (!report.findings.empty()) text += "\n#### Findings\n\n" + findings_as_list(report);
    if (!trim(report.output).empty()) text += "\n#### The end of the output\n\n" + end_as_code_block(report.output);
    return text + "\nThe findings come from patterns, so read the diff too.\n";
}

}  // namespace berm::review
