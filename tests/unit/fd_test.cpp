#include "base/fd.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

TEST(ReadAll, LosesNothingWhereItChangesBuffers) {
    for (const std::size_t size : {0, 1, 4095, 4096, 4097, 8192, 8193, 200'000}) {
        std::string text;
        while (text.size() < size) text += std::to_string(text.size());
        text.resize(size);
        EXPECT_EQ(read_all(input_of(text).value().get()).value(), text) << size;
    }
}

TEST(ReadAll, PassesOnAFailure) {
    EXPECT_EQ(error_of(read_file("/")), "cannot read /: Is a directory");
}

TEST(Standby, PassesInputThatIsLargerThanAPipeWhileOutputComes) {
    for (const std::size_t size : {0, 1, 65'536, 3'000'000}) {
        std::string text;
        while (text.size() < size) text += std::to_string(text.size());
        const auto done = Standby::start({{"/bin/cat"}}).value().give(text).finish().value();
        EXPECT_EQ(done.status, 0);
        EXPECT_TRUE(done.output == text) << size;
    }
}

TEST(Standby, ReportsAProgramThatLeftWithoutItsInput) {
    auto standby = Standby::start({{"/bin/sh", "-c", "echo gone >&2; exit 3"}}).value();
    const auto done = standby.give(std::string(3'000'000, 'x')).finish().value();
    EXPECT_EQ(done.status, 3);
    EXPECT_EQ(done.errors, "gone\n");
}

TEST(Standby, LetsAProgramThatWasNeverNeededClearUp) {
    const auto folder = ScratchFolder::make_in(real_path(::testing::TempDir()).value()).value();
    ASSERT_TRUE(Standby::start({{"/bin/sh", "-c", "/bin/cat > input; echo done > end"}, {}, folder.path()}));
    EXPECT_EQ(read_file(folder.path() / "input").value(), "");
    EXPECT_EQ(read_file(folder.path() / "end").value(), "done\n");
}

}  // namespace
}  // namespace berm::testing
