#include "tiers/oci/docker_mounts.hpp"

#include <gtest/gtest.h>

#include <cerrno>
#include <climits>

#include "base/tree.hpp"

namespace berm::testing {
namespace {

class DockerCover : public ::testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(place_file(settings() / "npmrc", "token")); }

    [[nodiscard]] Path settings() const { return scratch_.path() / "etc"; }

    // What Docker is told to mount at `covered`, as the text of that file. Empty where it mounts nothing there.
    Result<std::string> seen_at(const Path& covered, const confine::Mount& shown) {
        const auto folder = TRY(ScratchFolder::make_in(scratch_.path()));
        const confine::Root root{.mounts = {shown, {covered, confine::Replacement{shared("cover")}}}};
        for (const auto& argument : TRY(oci::mounts_for_docker(root, folder.path(), {})).arguments) {
            const auto fields = split(argument, '"');
            if (contains(fields, "dst=" + covered.str())) return read_file(cut(fields.at(3), '=').second);
        }
        return "";
    }

private:
    ScratchFolder scratch_ = ScratchFolder::make_in(real_path(::testing::TempDir()).value()).value();
};

TEST_F(DockerCover, LiesOverAFileThatIsShownInItsFolderOrAlone) {
    EXPECT_EQ(seen_at("/etc/npmrc", {"/etc", confine::Bind{settings()}}).value(), "cover");
    EXPECT_EQ(seen_at("/etc/npmrc", {"/etc/npmrc", confine::Bind{settings() / "npmrc"}}).value(), "cover");
}

TEST_F(DockerCover, IsLeftOutOnlyWhereTheFileIsKnownNotToBeShown) {
    const confine::Mount shown{"/etc", confine::Bind{settings()}};
    EXPECT_EQ(seen_at("/etc/missing", shown).value(), "");
    EXPECT_EQ(seen_at("/etc/npmrc/beneath", shown).value(), "");
    const auto unknown = seen_at(Path("/etc") / std::string(NAME_MAX + 1, 'n'), shown);
    ASSERT_FALSE(unknown);
    EXPECT_EQ(unknown.error().code, ENAMETOOLONG);
}

}  // namespace
}  // namespace berm::testing
