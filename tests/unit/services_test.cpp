#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"
#include "planner/layer_paths.hpp"
#include "property.hpp"
#include "task/services/switchboard.hpp"

namespace berm::testing {
namespace {

using namespace protocol;

// A database and a task, joined by a switchboard. The test plays both guests.
class Switched : public ::testing::Test {
public:
    static constexpr std::size_t db = 0;
    static constexpr std::size_t task = 1;
    static constexpr Port port{5432};

    Switched() {
        for (const auto member : {db, task}) {
            auto ends = make_socket_pair().value();
            board.join(member, GuestLink(std::move(ends.first)));
            guests.emplace_back(std::move(ends.second));
        }
        EXPECT_TRUE(say(db, Listening{{port}}).value());
        EXPECT_TRUE(say(task, Listening{{port}}).value());
    }

    Result<bool> say(std::size_t member, FromGuest message) { return board.handle(member, message); }

    template <class Wanted>
    std::optional<Wanted> last_heard(std::size_t member) {
        std::optional<Wanted> last;
        while (const auto message = guests[member].receive(Duration{})) {
            if (const auto* wanted = std::get_if<Wanted>(&*message)) last = *wanted;
        }
        return last;
    }

    services::Switchboard board{{{.name = "db"}}, std::nullopt};
    std::vector<HostLink> guests;
};

TEST_F(Switched, OnlyAServedPortOfANamedPeerIsReached) {
    for (const Endpoint& closed : {Endpoint{"peer:db", Port{22}}, {"peer:other", port}, {"peer:localhost", port}}) {
        ASSERT_TRUE(say(task, Connect{first_connection, closed}).value());
        EXPECT_TRUE(last_heard<End>(task).value().broken);
        EXPECT_FALSE(last_heard<Connect>(db));
    }
    for (const char* host : {"peer:", "peer:localhost"}) {
        ASSERT_TRUE(say(db, Connect{first_connection, {host, port}}).value());
        EXPECT_FALSE(last_heard<Connect>(task));
    }
    ASSERT_TRUE(say(task, Connect{first_connection, {"peer:db", port}}).value());
    EXPECT_EQ(last_heard<Connect>(db).value().destination.port, port);
}

TEST_F(Switched, AGuestThatBreaksTheProtocolIsTheOneCutOff) {
    EXPECT_FALSE(say(task, Connect{StreamId{1}, {"peer:db", port}}));
    ASSERT_TRUE(say(task, Connect{first_connection, {"peer:db", port}}).value());
    EXPECT_FALSE(say(task, Connect{first_connection, {"peer:db", port}}));
    const auto far = last_heard<Connect>(db).value().stream;
    EXPECT_FALSE(say(db, Credit{far, 1}));
    EXPECT_TRUE(say(db, Data{far, std::string(stream_window, 'x')}));
    EXPECT_EQ(say(db, Data{far, std::string(stream_window, 'x')}).error().message, "a stream ran past its window");
}

TEST_F(Switched, ALostServiceBreaksItsConnections) {
    ASSERT_TRUE(say(task, Connect{first_connection, {"peer:db", port}}).value());
    board.leave(db);
    EXPECT_TRUE(last_heard<End>(task).value().broken);
    EXPECT_FALSE(say(task, Data{first_connection, "late"}).value());
}

TEST(PathsInLayers, AWhiteoutOrAFileCoversWhatIsBeneath) {
    const auto scratch = ScratchFolder::make_in("/var/tmp").value();
    const std::vector layers{scratch.path() / "upper", scratch.path() / "lower"};
    for (const char* file : {"lower/gone/x", "lower/covered/x", "upper/covered", "lower/both/x", "upper/both/y"})
        ASSERT_TRUE(place_file(scratch.path() / file, ""));
    ASSERT_TRUE(make_whiteout(layers[0] / "gone"));
    EXPECT_TRUE(parts_at(layers, "gone/x").empty());
    EXPECT_TRUE(parts_at(layers, "covered/x").empty());
    EXPECT_EQ(parts_at(layers, "both").size(), 2U);
    EXPECT_EQ(parts_at(layers, "both/x"), std::vector{layers[1] / "both/x"});
}

TEST(PathsInLayers, LeadWhereTheKernelWouldInThatRoot) {
    for_all([] {
        const auto some_path = rc::gen::map(
            rc::gen::resize(4,
                            rc::gen::container<Strings>(rc::gen::element<std::string>("a", "b", "l", "m", "..", ""))),
            [](const Strings& names) { return join(names, "/") + "/."; });
        const auto scratch = ScratchFolder::make_in("/var/tmp").value();
        const auto& root = scratch.path();
        RC_ASSERT(make_folders(root / "a/b").has_value());
        for (const char* link : {"l", "a/l", "a/b/m"})
            RC_ASSERT(symlink((*some_path).c_str(), (root / link).c_str()) == 0);
        const auto path = *some_path;
        const auto ours = resolved_in({root}, path);
        for (const auto& part : ours ? parts_at({root}, *ours) : std::vector<Path>{})
            RC_ASSERT(root.contains(real_path(part).value()));
        if (const auto kernels = open_in_root(open_file(root, O_PATH).value(), path, O_PATH))
            RC_ASSERT(status_of(*kernels, "").value().st_ino == status_of(root / ours.value()).value().st_ino);
    });
}

}  // namespace
}  // namespace berm::testing
