#include "review/finding_json.hpp"

#include "review/finding.hpp"

namespace berm::review {

Json findings_as_json(const Findings& findings) {
    boost::json::array items;
    for (const auto& finding : findings) {
        items.push_back(boost::json::object{{"kind", finding.kind},
                                            {"severity", name_of(finding.severity)},
                                            {"path", finding.path.empty() ? Json() : to_json(finding.path.str())},
                                            {"line", finding.line == 0 ? Json() : Json(finding.line)},
                                            {"message", to_json(finding.message)}});
    }
    return items;
}

}  // namespace berm::review
