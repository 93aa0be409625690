#include "verdict/attempts/ranking.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

AttemptRow flawless_attempt(std::size_t number) {
    return {.number = number,
            .task = "t." + std::to_string(number),
            .commit = "c",
            .green = true,
            .steps_done = 2,
            .steps = 2,
            .verdict = "passed",
            .tests_failed = 0,
            .held_out_failed = 0,
            .is_proved = true,
            .others_tests = 4};
}

// From the gravest down.
std::vector<std::pair<std::string, void (*)(AttemptRow&)>> flaws_of_attempts() {
    return {{"verdict", [](AttemptRow& row) { row.green = false; }},
            {"verdict", [](AttemptRow& row) { row.steps_done = 1; }},
            {"verdict", [](AttemptRow& row) { row.verdict = "failed"; }},
            {"verdict", [](AttemptRow& row) { row.commit.clear(); }},
            {"verdict", [](AttemptRow& row) { row.tests_failed = 1; }},
            {"held-out", [](AttemptRow& row) { row.held_out_failed = 1; }},
            {"findings", [](AttemptRow& row) { row.blocking = {"secret"}; }},
            {"findings", [](AttemptRow& row) { row.asking = {"ci", "dependency"}; }},
            {"proof", [](AttemptRow& row) { row.is_proved = false; }},
            {"others-tests", [](AttemptRow& row) { row.others_failed = 1; }},
            {"others-tests", [](AttemptRow& row) { row.others_tests_failed = 1; }},
            {"size", [](AttemptRow& row) { row.code_lines = 1000; }}};
}

TEST(Ranking, CountsOneFlawAsWorseThanAllTheLesserOnes) {
    const auto flaws = flaws_of_attempts();
    for (std::size_t at = 0; at < flaws.size(); ++at) {
        std::vector rows{flawless_attempt(1), flawless_attempt(2)};
        flaws[at].second(rows[0]);
        for (auto lesser = at + 1; lesser < flaws.size(); ++lesser) flaws[lesser].second(rows[1]);
        put_best_first(rows);
        EXPECT_EQ(rows[0].number, 2U) << at;
        EXPECT_EQ(rows[0].behind_on, "");
        EXPECT_EQ(rows[1].behind_on, flaws[at].first);
    }
}

TEST(Ranking, GivesNothingForMoreTestsOfOnesOwn) {
    std::vector rows{flawless_attempt(2), flawless_attempt(1)};
    rows[0].proved = 50;
    rows[1].test_lines = 500;
    put_best_first(rows);
    EXPECT_EQ(rows[0].number, 1U);
    EXPECT_EQ(rows[1].behind_on, "number");
}

TEST(Ranking, IsAnInertTable) {
    auto row = flawless_attempt(1);
    row.worker = "sh\n\033[2J";
    const auto lines = table_of_attempts({row}, 1);
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_TRUE(lines[1].starts_with("* t.1 "));
    EXPECT_EQ(lines[1].find_first_of("\n\033"), std::string::npos);
}

}  // namespace
}  // namespace berm::testing
