#include "verdict/attempts/ranking.hpp"

#include <array>
#include <limits>

#include "base/result.hpp"

namespace berm {
namespace {

// Compared from the left, and lower is better.
using Demerits = std::vector<std::size_t>;

constexpr auto unknown_count = std::numeric_limits<std::size_t>::max();

constexpr std::size_t unless(bool is_good) {
    return is_good ? 0 : 1;
}

Demerits verdict_demerits(const AttemptRow& row) {
    const bool passes = row.verdict == "passed" || row.verdict == "accepted";
    return {unless(row.green), row.steps - row.steps_done, unless(passes), unless(!row.commit.empty()),
            row.tests_failed.value_or(unknown_count)};
}

// Only whether there is proof counts: many tests of a wrong idea must not outweigh what the others' tests show.
Demerits proof_demerits(const AttemptRow& row) {
    return {unless(row.is_proved), unless(row.is_proved || row.unloadable != 0)};
}

// Each attempt meets other tests, so the share counts and not the number.
Demerits others_tests_demerits(const AttemptRow& row) {
    constexpr std::size_t parts = 1'000'000;
    return {row.others_failed, row.others_tests_failed * parts / std::max<std::size_t>(row.others_tests, 1)};
}

struct Measure {
    const char* name;
    Demerits (*demerits_of)(const AttemptRow&);
};

constexpr std::array<Measure, 7> measures{{
    {"verdict", verdict_demerits},
    {"held-out", [](const AttemptRow& row) { return Demerits{row.held_out_failed.value_or(unknown_count)}; }},
    {"findings", [](const AttemptRow& row) { return Demerits{row.blocking.size(), row.asking.size()}; }},
    {"proof", proof_demerits},
    {"others-tests", others_tests_demerits},
    // An attempt is none the worse for the tests that it adds.
    {"size", [](const AttemptRow& row) { return Demerits{row.code_lines}; }},
    {"number", [](const AttemptRow& row) { return Demerits{row.number}; }},
}};

// Null for two rows that no measure tells apart.
const Measure* deciding_measure(const AttemptRow& one, const AttemptRow& other) {
    const auto* found = std::ranges::find_if(
        measures, [&](const Measure& measure) { return measure.demerits_of(one) != measure.demerits_of(other); });
    return found == measures.end() ? nullptr : found;
}

std::string verdict_cell(const AttemptRow& row) {
    if (row.state == "running" || row.state == "queued") return row.state;
    if (row.green) return "green";
    if (row.commit.empty()) return "no change";
    if (row.steps_done != 0 && row.steps_done < row.steps) return fmt::format("{} of {}", row.steps_done, row.steps);
    return row.verdict == "failed" || row.verdict == "unverified" ? row.verdict : "not done";
}

std::string passed_cell(std::size_t passed, std::size_t failed) {
    return passed + failed == 0 ? "-" : fmt::format("{} of {} pass", passed, passed + failed);
}

std::string findings_cell(const AttemptRow& row) {
    Strings kinds;
    for (const auto* list : {&row.blocking, &row.asking}) {
        for (const auto& kind : *list) {
            if (kind != "unverified" && !contains(kinds, kind)) kinds.push_back(kind);
        }
    }
    return kinds.empty() ? "-" : join(kinds, ",");
}

Strings cells_of(const AttemptRow& row, bool is_chosen) {
    constexpr std::size_t longest_worker = 30;
    const auto worker = wrapped(row.worker, longest_worker);
    const auto* unnamed_proof = row.is_proved ? "yes" : "-";
    return {(is_chosen ? "* " : "  ") + row.task,
            verdict_cell(row),
            passed_cell(row.held_out_passed.value_or(0), row.held_out_failed.value_or(0)),
            findings_cell(row),
            row.proved != 0 ? std::to_string(row.proved) : unnamed_proof,
            passed_cell(row.others_tests - row.others_tests_failed, row.others_tests_failed),
            std::to_string(row.code_lines),
            row.behind_on.empty() ? "-" : row.behind_on,
            std::string(trim(worker.front())) + (worker.size() > 1 ? "..." : "")};
}

}  // namespace

void put_best_first(std::vector<AttemptRow>& rows) {
    std::ranges::sort(rows, [](const AttemptRow& one, const AttemptRow& other) {
        const auto* measure = deciding_measure(one, other);
        return measure != nullptr && measure->demerits_of(one) < measure->demerits_of(other);
    });
    for (auto& row : rows) {
        const auto* measure = deciding_measure(rows.front(), row);
        row.behind_on = measure != nullptr ? measure->name : "";
    }
}

std::vector<Strings> cells_of_attempts(const std::vector<AttemptRow>& rows, std::optional<std::size_t> chosen) {
    std::vector<Strings> table{
        {"  ATTEMPT", "VERDICT", "HELD-OUT", "FINDINGS", "PROVED", "OTHERS' TESTS", "LINES", "BEHIND ON", "BY"}};
    for (const auto& row : rows) table.push_back(cells_of(row, row.number == chosen));
    return table;
}

Strings table_of_attempts(const std::vector<AttemptRow>& rows, std::optional<std::size_t> chosen) {
    const auto table = cells_of_attempts(rows, chosen);
    Strings lines(table.size());
    for (std::size_t column = 0; column < table.front().size(); ++column) {
        std::size_t width = 0;
        for (const auto& cells : table) width = std::max(width, cells[column].size() + 2);
        if (column + 1 == table.front().size()) width = 0;
        for (std::size_t at = 0; at < table.size(); ++at)
            lines[at] += fmt::format("{:{}}", inert(table[at][column]), width);
    }
    return lines;
}

}  // namespace berm
