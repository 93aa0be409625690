#include <gtest/gtest.h>

#include "../fuzz/target.hpp"

namespace berm::fuzz {
namespace {

// A seed that its parser turns away would leave the fuzzer at the door.
TEST(FuzzTargets, TakeTheirSeeds) {
    for (const auto& target : all_targets()) {
        ASSERT_FALSE(target.seeds.empty()) << target.name;
        for (const auto& seed : target.seeds) {
            SCOPED_TRACE(fmt::format("{}: {}", target.name, inert(seed)));
            EXPECT_NO_THROW(EXPECT_TRUE(target.check(seed)));
        }
    }
}

TEST(FuzzTargets, HoldForEachInputThatOnceBrokeThem) {
    const auto targets = all_targets();
    ASSERT_FALSE(past_failures().empty());
    for (const auto& [path, input] : past_failures()) {
        const auto target = std::ranges::find(targets, path.parent().str(), &Target::name);
        ASSERT_NE(target, targets.end()) << path.str();
        EXPECT_NO_THROW(target->check(input)) << path.str();
    }
}

}  // namespace
}  // namespace berm::fuzz
