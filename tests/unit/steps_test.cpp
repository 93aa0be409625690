#include "helpers/inspect/step_list.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

Strings prompts_in(std::string_view plan) {
    Strings prompts;
    for (const auto& step : parse_steps(plan, "s").value_or(StepList{}).steps) prompts.push_back(step.prompt);
    return prompts;
}

TEST(Steps, AreReadAsPeopleWriteLists) {
    EXPECT_EQ(prompts_in("\xef\xbb\xbf# Plan\r\n  1) One\r\n     # of two\r\n\r\n  - [ ] Two\r* 3.5 is three"),
              (Strings{"One\n# of two", "Two", "3.5 is three"}));
    EXPECT_EQ(prompts_in("- One\n  ```py\n  - no step\n    indented\n  ```\n  - a detail\n\n---\n\n- Two\nwrapped"),
              (Strings{"One\n```py\n- no step\n  indented\n```\n- a detail", "Two\nwrapped"}));
    EXPECT_EQ(prompts_in("- [x] Done\n  - [x] too\n  - [ ] Left\n- [X] Done\n- [ ]\n- [x](link) stays"),
              (Strings{"Left", "[x](link) stays"}));
    EXPECT_EQ(prompts_in("---\ntags:\n  - a\n---\n```\n- code\n```\n> - quoted\n\n<!--\n- hidden\n-->\n1. One"),
              Strings{"One"});
}

TEST(Steps, HaveTheProseBesideThemAsContext) {
    const auto list = parse_steps("# Plan\nWhy.\n## Notes\n- Use tabs\n## Steps\n1. One\n- [x] Two\n", "s").value();
    EXPECT_EQ(list.context, "# Plan\n\nWhy.\n\n## Notes\n\n- Use tabs\n\n## Steps");
    EXPECT_EQ(list.steps.size(), 1U);
    EXPECT_EQ(list.ticked, 1U);
    EXPECT_EQ(parse_steps("# Plan\n- One\n# More\n- Two", "s")->context, "");
}

TEST(Steps, ThatAreCancelledOrOutOfScopeAreLeftOut) {
    EXPECT_EQ(prompts_in("- [ ] ~~Gone~~\n- [-] Gone\n- [ ] ~~a~~ is now ~~b~~\n- ~~Gone~~"),
              Strings{"~~a~~ is now ~~b~~"});
    EXPECT_EQ(prompts_in("## To do\n- One\n## Out of scope:\n1. Two\n## Notes\n- Three"), Strings{"One"});
    EXPECT_EQ(prompts_in("# Notes\n- One"), Strings{"One"});
    EXPECT_EQ(prompts_in("- [ ] One\n# Notes\n- [ ] Two"), (Strings{"One", "Two"}));
}

TEST(Steps, MayEachHaveAHeading) {
    const auto list = parse_steps(
                          "# Plan\nWhy.\n## Step 1: A\nText\n- a\n### How\n1. b\n---\n## Step 2: B\n- [x] c\n"
                          "## Task 3\n- [x] d\n- [ ] e\n\nVerify: `f`\n## Out of scope\n- g",
                          "s")
                          .value();
    ASSERT_EQ(list.steps.size(), 2U);
    EXPECT_EQ(list.steps[0].prompt, "Step 1: A\n\nText\n\n- a\n\n### How\n\n1. b");
    EXPECT_EQ(list.steps[1].verify, "f");
    EXPECT_EQ(list.ticked, 1U);
    EXPECT_EQ(list.context, "# Plan\n\nWhy.\n\n## Out of scope\n\n- g");
    EXPECT_EQ(prompts_in("## 1. A\nwrapped\ntext\n## [x] 2. B\n## 3. C"), (Strings{"1. A\n\nwrapped\ntext", "3. C"}));
    EXPECT_EQ(prompts_in("## Phase 1\n- One\n- Two\n## Phase 2\n- Three"), (Strings{"One", "Two", "Three"}));
    EXPECT_EQ(prompts_in("## Step 1\n- a\n- ~~b~~\n## Step 2\n- [x] c\n  - [ ] d").size(), 2U);
    EXPECT_EQ(prompts_in("## 1. Why\nText\n## 2. What\n1. One"), Strings{"One"});
}

TEST(Steps, AreLinesWhereThereIsNoList) {
    EXPECT_EQ(prompts_in("# Step 1\nOne\nTwo"), (Strings{"One", "Two"}));
    EXPECT_EQ(prompts_in("# note\nOne\n  more\n---\nTwo\n```\n# code\n```\nThree"),
              (Strings{"One\nmore", "Two\n```\n# code\n```", "Three"}));
    EXPECT_EQ(prompts_in("    1. One\n    2. Two"), (Strings{"One", "Two"}));
}

TEST(Steps, MayNameTheirOwnCommand) {
    const auto command_in = [](const std::string& line) {
        return parse_steps("1. One\n   " + line, "s")->steps[0].verify;
    };
    EXPECT_EQ(command_in("Verify: `make a`"), "make a");
    EXPECT_EQ(command_in("- **verify:** `` echo `a` ``."), "echo `a`");
    EXPECT_EQ(command_in("Verify: `a`\n   Verify: `b`"), "(a) && (b)");
    EXPECT_EQ(command_in("Verify: `a` and `b` agree"), "");
    EXPECT_EQ(parse_steps("1. One\n\nVerify: `a`\n\n2. Two", "s")->steps[0].verify, "a");
    EXPECT_TRUE(parse_steps("1. One\n   Verify: make a", "s")->steps[0].has_loose_verify);
    EXPECT_FALSE(parse_steps("1. One\n   Verify: `make a`", "s")->steps[0].has_loose_verify);
    EXPECT_EQ(command_in("Verify that `a` works"), "");
    EXPECT_EQ(command_in("```\n   Verify: `a`\n   ```"), "");
}

TEST(Steps, ThatCannotBeReadSayWhy) {
    EXPECT_EQ(error_of(parse_steps("# only\n\n", "s")), "s has no steps. Write a list, or one prompt a line");
    EXPECT_EQ(error_of(parse_steps("- [x] a", "s")), "s has no open step: every one is ticked");
    EXPECT_EQ(error_of(parse_steps(std::string("\xff\xfeO\0", 4), "s")),
              "s is UTF-16 or binary. Save it as UTF-8 text");
    EXPECT_EQ(error_of(parse_steps(join(Strings(1001, "step"), "\n"), "s")), "s has more than 1000 steps. Split it");
}

TEST(Steps, DoNotDependOnLineEndsAndAreNeverEmpty) {
    for_all([] {
        const auto lines =
            *rc::gen::container<Strings>(text_from({"- ", "1. ", "#", " ", "\t", "[ ] ", "[x] ", "a", ".", "```", "`",
                                                    "---", "Verify: ", "## ", "Step 1", "~~"}));
        const auto steps = prompts_in(join(lines, "\n"));
        RC_ASSERT(prompts_in("\xef\xbb\xbf" + join(lines, "\r\n")) == steps);
        for (const auto& step : steps) RC_ASSERT(!step.empty() && trim(step) == step);
    });
}

}  // namespace
}  // namespace berm::testing
