#include "boundary/helper/helper.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "base/tree.hpp"
#include "boundary/helper/confinement.hpp"
#include "helpers/dialler/dialler.hpp"
#include "property.hpp"
#include "protocol/review_messages.hpp"

namespace berm::testing {
namespace {

using confine::HelperRights;
using Job = HelperRights::Job;

// A secret, a folder that is shown, and two servers, all open to any user.
class HelperConfinement : public ::testing::Test {
public:
    using Act = std::function<long()>;

    void SetUp() override {  // NOLINT(misc-override-with-different-visibility): the fixture is all public
        chmod(scratch.path().c_str(), 0777);
        ASSERT_TRUE(write_file(secret, "secret", 0644) && make_folders(shown) &&
                    write_file(shown / "file", "shown", 0644));
        socklen_t size = sizeof internet;
        ASSERT_EQ(bind(internet_server.get(), as_address(internet), size), 0);
        getsockname(internet_server.get(), as_address(internet), &size);
        (scratch.path() / "socket").str().copy(local.sun_path, sizeof local.sun_path - 1);
        ASSERT_EQ(bind(local_server.get(), as_address(local), sizeof local), 0);
        listen(internet_server.get(), 8);
        listen(local_server.get(), 8);
    }

    // The errno of the act in a child with these rights, or 0.
    static int outcome(const std::optional<HelperRights>& rights, const Act& act) {
        constexpr int not_confined = 255;
        return Child::fork([&] {
                   if (rights && !confine::confine_helper(*rights)) return not_confined;
                   return act() < 0 ? errno : 0;
               })
            .value()
            .wait();
    }

    template <class Address>
    static sockaddr* as_address(Address& address) {
        return reinterpret_cast<sockaddr*>(&address);
    }
    template <class Address>
    static Act connects_to(Address& address) {
        return [&address] {
            const int made = socket(as_address(address)->sa_family, SOCK_STREAM, 0);
            return made < 0 ? made : connect(made, as_address(address), sizeof address);
        };
    }
    static Act opens(const Path& path, int flags) {
        return [=] { return open(path.c_str(), flags, 0644); };
    }
    static bool was_called(const Fd& server) { return static_cast<bool>(Fd(accept(server.get(), nullptr, nullptr))); }

    ScratchFolder scratch = ScratchFolder::make_in("/var/tmp").value();
    Path secret = scratch.path() / "secret";
    Path shown = scratch.path() / "shown";
    sockaddr_in internet{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockaddr_un local{.sun_family = AF_UNIX};
    Fd internet_server{socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)};
    Fd local_server{socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)};
    const HelperRights parser{};
    const HelperRights gateway{.job = Job::relays};
    const HelperRights scanner{.readable = {shown}};
    const HelperRights quarantine{.job = Job::runs_programs, .readable = {shown}};
    const HelperRights downloader{.job = Job::downloads, .readable = {shown}};
};

TEST_F(HelperConfinement, HidesEveryFileButThoseThatAreShown) {
    EXPECT_EQ(outcome(std::nullopt, opens(secret, O_RDONLY)), 0);
    for (const auto& rights : {parser, gateway}) EXPECT_EQ(outcome(rights, opens(secret, O_RDONLY)), EPERM);
    for (const auto& rights : {scanner, quarantine, downloader}) {
        EXPECT_EQ(outcome(rights, opens(secret, O_RDONLY)), ENOENT);
        EXPECT_EQ(outcome(rights, opens(shown / "file", O_RDONLY)), 0);
    }
}

TEST_F(HelperConfinement, AllowsNoWrite) {
    const auto planted = shown / "planted";
    for (const auto& rights : {parser, gateway}) EXPECT_EQ(outcome(rights, opens(planted, O_WRONLY | O_CREAT)), EPERM);
    for (const auto& rights : {scanner, quarantine, downloader})
        EXPECT_EQ(outcome(rights, opens(planted, O_WRONLY | O_CREAT)), EROFS);
    EXPECT_FALSE(exists(planted));
    EXPECT_EQ(outcome(std::nullopt, opens(planted, O_WRONLY | O_CREAT)), 0);
    EXPECT_TRUE(exists(planted));
}

// Landlock has no say over modes, so on a machine without user namespaces only the filter guards them.
TEST_F(HelperConfinement, ChangesNoMode) {
    constexpr long fchmodat2 = 452;
    const auto mode = [&] { return status_of(secret).value().st_mode & 0777U; };
    const Act by_old_call = [&] { return chmod(secret.c_str(), 0600); };
    const HelperRights filter_alone{.job = Job::runs_programs};
    EXPECT_EQ(outcome(filter_alone, by_old_call), 0);
    EXPECT_EQ(outcome(filter_alone, [&] { return syscall(fchmodat2, AT_FDCWD, secret.c_str(), 0600, 0); }), ENOSYS);
    EXPECT_EQ(mode(), 0644U);
    EXPECT_EQ(outcome(std::nullopt, by_old_call), 0);
    EXPECT_EQ(mode(), 0600U);
}

TEST_F(HelperConfinement, GivesTheNetworkOnlyToADownloader) {
    for (const auto& rights : {parser, gateway, scanner, quarantine})
        EXPECT_EQ(outcome(rights, connects_to(internet)), EPERM);
    EXPECT_FALSE(was_called(internet_server));
    EXPECT_EQ(outcome(downloader, connects_to(internet)), 0);
    EXPECT_TRUE(was_called(internet_server));
}

TEST_F(HelperConfinement, AllowsNoUnixSocket) {
    for (const auto& rights : {parser, gateway, scanner, quarantine, downloader})
        EXPECT_EQ(outcome(rights, connects_to(local)), EPERM);
    EXPECT_FALSE(was_called(local_server));
    EXPECT_EQ(outcome(std::nullopt, connects_to(local)), 0);
    EXPECT_TRUE(was_called(local_server));
}

TEST_F(HelperConfinement, GivesADownloaderNoPairOfSocketsThatCouldSendElsewhere) {
    const auto makes_pair = [](int type) -> Act {
        return [type] { return socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, std::array<int, 2>().data()); };
    };
    EXPECT_EQ(outcome(downloader, makes_pair(SOCK_STREAM)), 0);
    for (const int type : {SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET}) {
        EXPECT_EQ(outcome(std::nullopt, makes_pair(type)), 0);
        EXPECT_EQ(outcome(downloader, makes_pair(type)), EPERM);
    }
}

TEST_F(HelperConfinement, LetsNoParserStartAProgramOrSignalAnother) {
    const Act starts = [] { return execl("/bin/true", "true", nullptr); };
    const Act signals = [test = getpid()] { return kill(test, 0); };
    for (const auto& act : {starts, signals}) {
        EXPECT_EQ(outcome(std::nullopt, act), 0);
        for (const auto& rights : {parser, gateway, scanner}) EXPECT_EQ(outcome(rights, act), EPERM);
    }
}

TEST(AHelper, ThatIsSilentOrGoneIsAnError) {
    // It waits for a request, which never comes.
    const auto helper = Helper<protocol::ReviewLink>::start("berm-review", std::chrono::milliseconds(100)).value();
    EXPECT_EQ(helper.expect<protocol::FindingList>().error().code, helper_failed);
    helper.process.kill();
    EXPECT_TRUE(
        error_of(helper.expect<protocol::FindingList>()).starts_with("berm-review failed: it ended without an answer"));
}

TEST(TheDialler, HoldsTheGatewayToTheSupervisorsRules) {
    using namespace std::string_literals;
    protocol::SetUpDialler rules;
    rules.rules.rules.push_back({HostPattern::parse("*.a.test:443").value(), Permit::everything});
    rules.own_servers.rules.push_back({HostPattern::parse("model.test:11434").value(), Permit::private_addresses});
    const auto ask = [&](const std::string& host, Port port) {
        return dialler::allowed_part({.endpoint = {host, port}, .private_addresses = true}, rules);
    };
    EXPECT_FALSE(ask("x.a.test", https_port).value().private_addresses);
    EXPECT_TRUE(ask("model.test", Port{11434}).value().private_addresses);
    for (const auto& host : {"b.test"s, "model.test"s, "b.test\0.a.test"s})
        EXPECT_EQ(ask(host, https_port).error().message, "it is not an allowed host and port");
    EXPECT_FALSE(ask("x.a.test", Port{22}));
}

}  // namespace
}  // namespace berm::testing
