#include "verdict/loop/steps.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

TEST(Steps, AreReadAsPeopleWriteLists) {
    EXPECT_EQ(
        parse_steps("\xef\xbb\xbf# Plan\r\n  1) One\r\n     # of two\r\n\r\n  - [ ] Two\r* 3.5 is three", "s").value(),
        (Strings{"One\n# of two", "Two", "3.5 is three"}));
}

TEST(Steps, ThatCannotBeReadSayWhy) {
    EXPECT_EQ(error_of(parse_steps("# only\n\n", "s")), "s has no steps. Write one prompt a line");
    EXPECT_EQ(error_of(parse_steps(std::string("\xff\xfeO\0", 4), "s")),
              "s is UTF-16 or binary. Save it as UTF-8 text");
    EXPECT_EQ(error_of(parse_steps(join(Strings(1001, "step"), "\n"), "s")), "s has more than 1000 steps. Split it");
}

TEST(Steps, DoNotDependOnLineEndsAndAreNeverEmpty) {
    for_all([] {
        const auto lines = *rc::gen::container<Strings>(text_from({"- ", "1. ", "#", " ", "\t", "[ ] ", "a", "."}));
        const auto steps = parse_steps(join(lines, "\n"), "s").value_or(Strings{});
        RC_ASSERT(parse_steps("\xef\xbb\xbf" + join(lines, "\r\n"), "s").value_or(Strings{}) == steps);
        for (const auto& step : steps) RC_ASSERT(!step.empty() && trim(step) == step);
    });
}

}  // namespace
}  // namespace berm::testing
