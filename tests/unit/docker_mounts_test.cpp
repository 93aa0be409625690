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

TEST_F(DockerCover, LiesOverAFileInAFolderThatWasCopied) {
    EXPECT_EQ(seen_at("/etc/tool/npmrc", {"/etc/tool", confine::Bind{settings()}}).value(), "cover");
}

TEST_F(DockerCover, OnlyASmallFolderThatAnyoneMayReadIsCopied) {
    const auto is_mounted = [&] {
        const auto folder = ScratchFolder::make_in(settings().parent()).value();
        const auto mounts =
            oci::mounts_for_docker({.mounts = {{"/etc/tool", confine::Bind{settings()}}}}, folder.path(), {});
        const bool has_mount = mentions(join(mounts.value().arguments, " "), "dst=/etc/tool");
        EXPECT_EQ(contents_of(folder.path() / "root/etc/tool/npmrc"), has_mount ? "" : "token");
        return has_mount;
    };
    chmod(settings().c_str(), 0755);
    chmod((settings() / "npmrc").c_str(), 0640);
    EXPECT_TRUE(is_mounted());
    chmod((settings() / "npmrc").c_str(), 0644);
    EXPECT_FALSE(is_mounted());
    for (int number = 0; number < 8; ++number) ASSERT_TRUE(write_file(settings() / std::to_string(number), ""));
    EXPECT_TRUE(is_mounted());
}

}  // namespace
}  // namespace berm::testing
