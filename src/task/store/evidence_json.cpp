#include "task/store/evidence_json.hpp"

#include <array>

namespace berm {
namespace {

constexpr std::array<std::pair<const char*, TestList Evidence::*>, 10> evidence_lists{{
    {"fixed", &Evidence::fixed},
    {"broken", &Evidence::broken},
    {"missing", &Evidence::missing},
    {"still_failing", &Evidence::still_failing},
    {"known_failing", &Evidence::known_failing},
    {"flaky", &Evidence::flaky},
    {"added", &Evidence::added},
    {"proved", &Evidence::proved},
    {"unloadable", &Evidence::unloadable},
    {"changed", &Evidence::changed},
}};

}  // namespace

Json evidence_to_json(const std::optional<Evidence>& evidence) {
    if (!evidence) return nullptr;
    boost::json::object fields{{"runners", to_json(evidence->runners)},
                               {"ran", evidence->ran()},
                               {"passed", evidence->passed},
                               {"failed", evidence->failed},
                               {"skipped", evidence->skipped}};
    boost::json::object totals;
    for (const auto& [name, member] : evidence_lists) {
        fields[name] = to_json(((*evidence).*member).names);
        totals[name] = ((*evidence).*member).count;
    }
    fields["totals"] = totals;
    return fields;
}

Evidence evidence_of(const Json& value) {
    Evidence evidence{strings_of(value.at("runners")), value.at("passed").to_number<std::size_t>(),
                      value.at("failed").to_number<std::size_t>(), value.at("skipped").to_number<std::size_t>()};
    for (const auto& [name, member] : evidence_lists)
        evidence.*member = {value.at("totals").at(name).to_number<std::size_t>(), strings_of(value.at(name))};
    return evidence;
}

Json held_out_to_json(const std::optional<HeldOutEvidence>& evidence) {
    if (!evidence) return nullptr;
    return boost::json::object{{"passed", evidence->passed},
                               {"failed", evidence->failed.count},
                               {"failures", to_json(evidence->failed.names)},
                               {"output", to_json(evidence->output)}};
}

HeldOutEvidence held_out_of(const Json& value) {
    return {value.at("passed").to_number<std::size_t>(),
            {value.at("failed").to_number<std::size_t>(), strings_of(value.at("failures"))},
            text_of(value.at("output"))};
}

}  // namespace berm
