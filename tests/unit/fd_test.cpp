#include "base/fd.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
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

}  // namespace
}  // namespace berm::testing
