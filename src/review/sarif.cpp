#include "base/encoding.hpp"
#include "base/json.hpp"
#include "review/report.hpp"

namespace berm::review {
namespace {

using boost::json::array;
using boost::json::object;

// In any message, SARIF takes braces for a placeholder.
std::string with_braces_doubled(std::string_view text) {
    std::string doubled;
    for (const char letter : text) doubled.append(letter == '{' || letter == '}' ? 2 : 1, letter);
    return doubled;
}

// Even in plain text, SARIF takes brackets for a link.
object sarif_message(const std::string& message) {
    std::string plain;
    for (const char letter : inert(message)) {
        if (letter == '[' || letter == ']' || letter == '\\') plain += '\\';
        plain += letter;
    }
    return {{"text", with_braces_doubled(plain)}, {"markdown", with_braces_doubled(as_code_span(message))}};
}

// GitHub takes no result without a place, so a finding on the whole change gets the project's top.
object sarif_location(const Finding& finding) {
    Strings names;
    for (const auto name : split(finding.path.str(), '/')) names.push_back(percent_encoded(name));
    const object place{{"artifactLocation", object{{"uri", names.empty() ? "." : join(names, "/")}}},
                       {"region", object{{"startLine", std::max<std::uint32_t>(finding.line, 1)}}}};
    return {{"physicalLocation", place}};
}

}  // namespace

std::string as_sarif(const Report& report) {
    constexpr std::array levels{"error", "warning", "note"};
    Strings kinds;
    array rules;
    array results;
    for (const auto& finding : report.findings) {
        if (!contains(kinds, finding.kind)) {
            kinds.push_back(finding.kind);
            rules.push_back(object{{"id", finding.kind}});
        }
        object result{{"ruleId", finding.kind},
                      {"level", levels.at(static_cast<std::size_t>(finding.severity))},
                      {"message", sarif_message(finding.message)}};
        result["locations"].emplace_array().push_back(sarif_location(finding));
        if (report.is_accepted(finding)) result["suppressions"].emplace_array().push_back(object{{"kind", "external"}});
        results.push_back(std::move(result));
    }
    const object driver{{"name", "berm"}, {"version", BERM_VERSION}, {"rules", rules}};
    const object properties{
        {"verdict", report.verdict}, {"commit", report.change.commit.str()}, {"base", report.base.commit.str()}};
    object log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
    log["runs"].emplace_array().push_back(
        object{{"tool", object{{"driver", driver}}}, {"results", results}, {"properties", properties}});
    return json_line(log);
}

}  // namespace berm::review
