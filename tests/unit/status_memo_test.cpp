#include "git/status_memo.hpp"

#include <unistd.h>

#include <random>

#include "base/files.hpp"
#include "base/tree.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

std::string summary_of(const Checkout& checkout) {
    std::string text = checkout.head.value().str();
    for (const auto& paths : {checkout.staged, checkout.edited, checkout.ignored, checkout.untracked}) {
        auto names = names_of(paths);
        std::ranges::sort(names);
        text += " | " + join(names, " ");
    }
    return text;
}

// The parameter is a number of other files, which picks what the memo remembers.
class StatusMemo : public ::testing::TestWithParam<int> {};

TEST_P(StatusMemo, GivesGitsAnswerAfterAnyEdits) {
    const auto scratch = ScratchFolder::make_in("/var/tmp").value();
    const auto top = scratch.path() / "project";
    const auto memos = scratch.path() / "memos";
    for (int number = 0; number < GetParam(); ++number)
        ASSERT_TRUE(place_file(top / fmt::format("bulk/{:0>60}", number), ""));
    const auto git =
        Git::find(top).value().with_settings({{"user.name", "Tester"}, {"user.email", "tester@example.test"}});
    ASSERT_TRUE(git.run({"init", "--quiet"}) && git.run({"add", "."}) &&
                git.run({"commit", "--quiet", "--message", "First"}));
    const auto repository = Repository::at(top).value();

    std::mt19937 chance(GetParam());  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
    const auto any = [&](const Strings& choices) { return choices.at(chance() % choices.size()); };
    const Strings names{"a", "b", "d/a", "d/e/b", "f/c"};
    // Some of these fail, as when they name a file that is gone, and then change nothing.
    const std::vector<std::function<void()>> edits{
        [&] { best_effort(place_file(top / any(names), any({"1", "2"}))); },
        [&] { best_effort(place_file(top / any(names), any({"1", "2"}))); },
        [&] { best_effort(remove_tree(top / any({"a", "d", "d/a", "f/c"}))); },
        [&] { chmod((top / any(names)).c_str(), 0755); },
        [&] {
            best_effort(
                place_file(top / any({".gitignore", "d/.gitignore", ".git/info/exclude"}), any({"a", "e/", "f", ""})));
        },
        [&] { best_effort(git.run({"add", "--force", any(names)})); },
        [&] { best_effort(git.run({"rm", "--quiet", "--force", "--cached", any(names)})); },
        [&] { best_effort(git.run({"commit", "--quiet", "--message", "More"})); }};
    for (int round = 0; round < 60; ++round) {
        edits.at(chance() % edits.size())();
        const auto truth = summary_of(inspect_checkout(repository).value());
        ASSERT_EQ(summary_of(recall_checkout(repository, Wanted::everything, memos).value()), truth) << round;
        // Nothing is remembered of a file that has only just changed.
        usleep(35'000);
        ASSERT_EQ(summary_of(recall_checkout(repository, Wanted::everything, memos).value()), truth) << round;
    }
    EXPECT_FALSE(names_in(memos).empty());
}

INSTANTIATE_TEST_SUITE_P(SmallAndLarge, StatusMemo, ::testing::Values(1, 1600));

}  // namespace
}  // namespace berm::testing
