// Sets the tests' process up as berm sets up its own.

#include <gtest/gtest.h>

#include <csignal>

namespace berm {
namespace {

// A write to a peer that has just ended must be an error, and not the end of the process.
class IgnoresBrokenPipes : public ::testing::Environment {
public:
    void SetUp() override { ASSERT_NE(std::signal(SIGPIPE, SIG_IGN), SIG_ERR); }
};

// NOLINTNEXTLINE(cert-err58-cpp,bugprone-throwing-static-initialization): GoogleTest takes it, before main
[[maybe_unused]] const auto* const registered = ::testing::AddGlobalTestEnvironment(new IgnoresBrokenPipes);

}  // namespace
}  // namespace berm
