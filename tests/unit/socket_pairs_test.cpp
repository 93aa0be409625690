#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/process.hpp"
#include "boundary/kernel/seccomp.hpp"

namespace berm::testing {
namespace {

// The errno of making a pair under the filter, or 0.
int error_of_pair(confine::Sockets sockets, int type) {
    const auto make_pair = [&] {
        if (!confine::filter_system_calls({.sockets = sockets})) return ENOSYS;
        std::array<int, 2> ends{};
        return socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
    };
    return Child::fork(make_pair).value().wait();
}

TEST(SocketPairs, AProgramThatDownloadsGetsOnlyThoseOfStreams) {
    using confine::Sockets;
    EXPECT_EQ(error_of_pair(Sockets::internet, SOCK_STREAM), 0);
    EXPECT_EQ(error_of_pair(Sockets::none, SOCK_STREAM), EPERM);
    for (const int type : {SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET}) {
        EXPECT_EQ(error_of_pair(Sockets::internet_and_unix, type), 0);
        EXPECT_EQ(error_of_pair(Sockets::internet, type), EPERM);
    }
}

}  // namespace
}  // namespace berm::testing
