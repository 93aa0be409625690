#include "boundary/helper/seatbelt.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "base/tree.hpp"

namespace berm::confine {
namespace {

TEST(Seatbelt, AHelperThatComputesGetsNoFileAndNoProgram) {
    const auto profile = seatbelt_profile({}).value();
    EXPECT_TRUE(profile.rules.starts_with("(version 1)\n(deny default)\n"));
    for (const char* right : {"file-", "process-exec", "process-fork", "network", "mach-"})
        EXPECT_FALSE(mentions(profile.rules, right)) << right;
    EXPECT_FALSE(seatbelt_profile({.job = HelperRights::Job::downloads}));
}

TEST(Seatbelt, PathsAreResolvedAndStayOutOfTheRules) {
    const auto scratch = ScratchFolder::make_in(::testing::TempDir()).value();
    const auto hostile = real_path(scratch.path()).value() / "\"))(allow default)";
    const auto link = scratch.path() / "link";
    ASSERT_TRUE(make_folders(hostile));
    ASSERT_EQ(symlink(hostile.c_str(), link.c_str()), 0);
    const auto profile = seatbelt_profile({HelperRights::Job::runs_programs, {"/usr", "/missing"}, {link}}).value();
    EXPECT_EQ(profile.parameters, (Strings{"PATH_0", "/usr", "PATH_1", hostile.str()}));
    EXPECT_TRUE(
        profile.rules.ends_with("(allow file-read* (subpath (param \"PATH_0\")))\n"
                                "(allow file-read* file-write* (subpath (param \"PATH_1\")))\n"));
    EXPECT_FALSE(mentions(profile.rules, "allow default"));
    EXPECT_EQ(std::ranges::count(profile.rules, '('), std::ranges::count(profile.rules, ')'));
}

}  // namespace
}  // namespace berm::confine
