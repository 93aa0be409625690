// A journal has one record a line, with tabs between the fields:
//   begin RUNNER | OUTCOME SUITE NAME | amend OUTCOME SUITE NAME | end

#include "helpers/results/parsers.hpp"
#include "protocol/test_report.hpp"

namespace berm::results {

Result<> read_journal(std::string_view text, Tally& tally) {
    static const auto hooked = split("pytest unittest node:test jest vitest mocha tape go", ' ');
    bool has_ended = false;
    // A last line without its end was being written when the runner died.
    for (text = text.substr(0, text.rfind('\n') + 1); !text.empty(); text = cut(text, '\n').second) {
        auto line = cut(text, '\n').first;
        const bool amends = skip_prefix(line, "amend\t");
        const auto [word, fields] = cut(line, '\t');
        const auto [suite, name] = cut(fields, '\t');
        if (const auto outcome = outcome_named(word)) {
            amends ? tally.amend(suite, name, *outcome) : tally.add(suite, name, *outcome);
        } else if (word == "begin" && contains(hooked, fields)) {
            tally.add_runner(fields);
        } else if (word == "end") {
            has_ended = true;
        } else {
            return fail("it has a line that no hook wrote");
        }
    }
    if (!has_ended) tally.cut_short();
    return {};
}

}  // namespace berm::results
