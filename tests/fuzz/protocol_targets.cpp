#include "fixtures.hpp"
#include "helpers/guest/dns.hpp"
#include "protocol/gateway_messages.hpp"
#include "protocol/guest_messages.hpp"
#include "protocol/inspect_messages.hpp"
#include "protocol/review_messages.hpp"
#include "protocol/rig_messages.hpp"
#include "protocol/streams.hpp"
#include "target.hpp"
#include "transfer/resumable_stream.hpp"

namespace berm::fuzz {
namespace {

using protocol::Data;
using Message = protocol::FromGuest;

constexpr Duration loop_patience = std::chrono::seconds(5);

template <class Messages>
struct Deframed {
    std::vector<Messages> messages;
    bool is_refused = false;
};

template <class Messages = Message>
Deframed<Messages> deframe(const std::vector<std::string_view>& pieces) {
    Deframed<Messages> read;
    protocol::FrameReader reader;
    for (const auto piece : pieces) {
        reader.feed(piece);
        auto next = reader.next<Messages>();
        for (; next && *next; next = reader.next<Messages>()) read.messages.push_back(std::move(**next));
        read.is_refused = !next;
        if (read.is_refused) break;
    }
    return read;
}

// Up to the first End, or to the last message.
template <class Messages = Message>
std::string data_in(std::string_view frames, const std::function<bool(protocol::StreamId)>& is_wanted, bool past_end) {
    std::string bytes;
    for (const auto& message : deframe<Messages>({frames}).messages) {
        const auto* end = std::get_if<protocol::End>(&message);
        if (end != nullptr && is_wanted(end->stream) && !past_end) break;
        const auto* data = std::get_if<Data>(&message);
        if (data != nullptr && is_wanted(data->stream)) bytes += data->bytes;
    }
    return bytes;
}

template <class Messages>
bool check_frames(std::string_view input) {
    const auto whole = deframe<Messages>({input});
    const auto cut_up = deframe<Messages>(pieces_of(input));
    const auto written = frames_of(whole.messages);
    require(input.starts_with(written), "a message has one encoding");
    require(frames_of(cut_up.messages) == written && cut_up.is_refused == whole.is_refused, "cuts change nothing");
    return !whole.messages.empty();
}

template <class... Bodies>
Target frames_target(const char* name, const std::variant<Bodies...>& sample) {
    using Messages = std::variant<Bodies...>;
    return {name, check_frames<Messages>, {frames_of<Messages>({sample}), frames_of<Messages>({Bodies{}})...}};
}

bool check_link(std::string_view input) {
    Loop loop;
    Peer peer(input);
    Peer output("");
    Peer connection("a request");
    protocol::GuestLink link(std::move(peer.near));
    protocol::Streams streams(loop, link);
    streams.receive_into({}, std::move(output.near));
    require(streams.connect(protocol::first_connection, std::move(connection.near)).has_value(),
            "a socket can be joined");
    link.serve(loop, [&](Message& message) -> Result<> {
        if (TRY(streams.handle(message))) return {};
        return protocol::unexpected(message);
    });
    loop.turn_while([&] { return !link.closed(); }, loop_patience);
    require(link.closed().has_value(), "a link closes when its peer has ended");
    const auto written = output.heard();
    require(data_in(
                input, [](auto stream) { return stream == protocol::StreamId{}; }, false)
                .starts_with(written),
            "a stream gets its own data, in order, and none after its end");
    require(!deframe({peer.heard()}).is_refused, "the answers are frames");
    return !written.empty();
}

bool check_resumable_stream(std::string_view input) {
    Loop loop;
    Peer local("for the other end");
    transfer::ResumableStream resumable(loop, std::move(local.near));
    for (const auto& said : parts_of<2>(input)) {
        Peer peer(said);
        resumable.attach(std::move(peer.near));
        loop.turn_while([&] { return resumable.is_attached(); }, loop_patience);
        require(!resumable.is_attached(), "a connection is given up when its peer has ended");
        const auto is_any = [](auto /*stream*/) { return true; };
        require(data_in<protocol::Resumed>(said, is_any, true).starts_with(local.heard()),
                "only data is delivered, in order");
        require(has_text("for the other end", data_in<protocol::Resumed>(peer.heard(), is_any, true)),
                "no byte is sent twice on one link");
    }
    return resumable.has_joined();
}

bool check_dns(std::string_view input) {
    const auto query = guest::parse_dns_query(input);
    if (!query) return false;
    require(input.starts_with(query->head) && query->name.size() <= 253, "the question is the packet's own");
    require(query->name == lower_case(query->name) && !has_text(query->name, ".."), "a name has one spelling");
    for (const auto& address : {IpAddress::parse("127.64.0.1"), std::optional<IpAddress>()}) {
        auto reply = guest::dns_reply(*query, address);
        require(reply.size() <= 512 && reply.starts_with(input.substr(0, 2)), "a reply fits a packet, with its id");
        require(!guest::parse_dns_query(reply), "a reply is never answered");
        reply[2] = 0;
        require(guest::parse_dns_query(reply).value().name == query->name, "a reply repeats the question");
    }
    return true;
}

}  // namespace

Targets protocol_targets() {
    using namespace std::string_literals;
    using protocol::Delivered;
    using protocol::End;
    constexpr auto connection = protocol::first_connection;
    return {
        frames_target("guest-frames", Message(protocol::FilesRead{{"a", "b/c"}})),
        frames_target("collector-frames", protocol::FromCollector(protocol::Entries{{{"a"}}})),
        frames_target("gateway-frames", protocol::FromGateway(protocol::Decided{"a.test:443"})),
        frames_target("dial-frames", protocol::DialRequest(protocol::Dial{{"a.test", https_port}})),
        frames_target("inspect-frames", protocol::FromInspect(Devcontainer{.build = ImageBuild{"Dockerfile"}})),
        frames_target("rig-frames",
                      protocol::FromRig(protocol::ReturnWork{{{"/project", "series", 1, {{"t", "0123"}}}}, {"t"}})),
        frames_target("review-frames", protocol::FromReview(protocol::FindingList{{{"ci", {}, "a"}}})),
        {"link",
         check_link,
         {frames_of<Message>({Data{{}, "one"}, Data{connection, "reply"}, protocol::Credit{connection, 9},
                              Data{{}, "two"}, End{}, End{connection, true}, protocol::Reset{connection},
                              protocol::Failed{"why"}})}},
        {"resumable-stream",
         check_resumable_stream,
         {of_parts({frames_of<protocol::Resumed>({Delivered{0}, Data{{}, "one"}}),
                    frames_of<protocol::Resumed>({Delivered{4}, Data{{}, "two"}, End{}})})}},
        {"dns",
         check_dns,
         {"id\1\0\0\1\0\0\0\0\0\1\3www\7Example\4test\0\0\1\0\1\0\0\x29\x10\0\0\0\0\0\0\0"s,
          "id\1\0\0\1\0\0\0\0\0\0\5_http\4_tcp\4test\0\0\x21\0\1"s}},
    };
}

}  // namespace berm::fuzz
