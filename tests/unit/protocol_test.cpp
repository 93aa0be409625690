#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "property.hpp"
#include "protocol/streams.hpp"
#include "protocol/terminal_messages.hpp"

namespace berm::testing {
namespace {

using namespace protocol;

using Message = ToGuest;

std::string framed(const Message& message) {
    std::string bytes;
    encode(message, bytes);
    return bytes;
}

Result<std::string> reframed(const std::vector<std::string>& pieces) {
    FrameReader reader;
    std::string again;
    for (const auto& piece : pieces) {
        reader.feed(piece);
        while (const auto message = TRY(reader.next<Message>())) encode(*message, again);
    }
    return again;
}

TEST(Frames, SurviveBeingCutAnywhere) {
    for_all([](const Strings& words, const std::string& bytes, std::uint32_t number) {
        const auto all = framed(Spawn{SessionId{number}, words, words, bytes, {.input = Wire::terminal}}) +
                         framed(Data{StreamId{number}, bytes}) + framed(Route{bytes, {Port{80}}, true}) +
                         framed(Stop{});
        const auto cut_at = *rc::gen::inRange<std::size_t>(0, all.size());
        RC_ASSERT(reframed({all.substr(0, cut_at), all.substr(cut_at)}).value_or("") == all);
    });
}

TEST(Frames, ThatAreDamagedAreRefusedOrMeanWhatTheySay) {
    for_all([](const Strings& words, char byte) {
        auto bytes = framed(Configure{.readable = words, .host_ports = {Port{80}}});
        bytes[*rc::gen::inRange<std::size_t>(0, bytes.size())] = byte;
        RC_ASSERT(bytes.starts_with(reframed({bytes}).value_or("")));
    });
}

TEST(Frames, PastTheLimitAreRefusedByTheirHeader) {
    EXPECT_EQ(error_of(reframed({"\xff\xff\xff\x7f"})), "a message of 2147483647 bytes is over the limit of 4194304");
}

TEST(Frames, OfAnotherHopAreRefusedByTheirTag) {
    std::string reply;
    encode(ToSupervisor(Reply{"q1", Choice::for_task}), reply);
    FrameReader from_terminal;
    FrameReader from_guest;
    from_terminal.feed(reply);
    from_guest.feed(reply);
    EXPECT_TRUE(std::holds_alternative<Reply>(from_terminal.next<ToSupervisor>().value().value()));
    EXPECT_EQ(error_of(from_guest.next<FromGuest>()), "a message of kind 38 is not for this link");
}

class Connected : public ::testing::Test {
public:
    static Pipe pipe() {
        auto made = make_pipe().value();
        EXPECT_TRUE(set_nonblocking(made.reader) && set_nonblocking(made.writer));
        return made;
    }

    void serve(const auto& link, Streams& streams) {
        link.serve(loop, [&](auto& message) -> Result<> {
            TRY(streams.handle(message));
            return {};
        });
    }

    std::pair<Fd, Fd> ends = make_socket_pair().value();
    Loop loop;
    GuestLink near{std::move(ends.first)};
    HostLink far{std::move(ends.second)};
    Streams sender{loop, near};
    Streams receiver{loop, far};
};

TEST_F(Connected, AStalledStreamHoldsUpNoOther) {
    serve(near, sender);
    serve(far, receiver);
    auto stalled = pipe();
    sender.send_from(StreamId{1}, Fd(open("/dev/zero", O_RDONLY | O_CLOEXEC)));
    receiver.receive_into(StreamId{1}, std::move(stalled.writer));
    loop.turn_while([&] { return !receiver.has_unwritten(); }, std::chrono::minutes(1));

    auto in = pipe();
    auto out = pipe();
    ASSERT_TRUE(write_all(in.writer.get(), "lively"));
    sender.send_from(StreamId{2}, std::move(in.reader));
    receiver.receive_into(StreamId{2}, std::move(out.writer));
    loop.turn_while([&] { return !wait_for(out.reader.get(), POLLIN, 0); }, std::chrono::minutes(1));
    EXPECT_EQ(read_some(out.reader.get()).value_or(""), "lively");
    EXPECT_TRUE(receiver.has_unwritten());
    EXPECT_FALSE(far.closed());
}

TEST_F(Connected, APeerThatIgnoresTheWindowIsCutOff) {
    serve(near, sender);
    serve(far, receiver);
    auto stalled = pipe();
    receiver.receive_into(StreamId{1}, std::move(stalled.writer));
    for (int count = 0; count < 64; ++count) near.send(Data{StreamId{1}, std::string(65536, 'x')});
    loop.turn_while([&] { return !far.closed(); }, std::chrono::minutes(1));
    EXPECT_EQ(far.closed().value_or(Error{}).message, "a stream ran past its window");
}

TEST_F(Connected, AGuestOfAnotherVersionIsRefused) {
    far.send(Hello{version + 1});
    EXPECT_NE(error_of(near.expect_hello(std::chrono::minutes(1))).find("Install both from one release"),
              std::string::npos);
}

}  // namespace
}  // namespace berm::testing
