#include "fixtures.hpp"
#include "guest/dns.hpp"
#include "pod/tether.hpp"
#include "protocol/streams.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

using protocol::Data;
using protocol::Message;

constexpr Duration loop_patience = std::chrono::seconds(5);

struct Deframed {
    std::vector<Message> messages;
    bool is_refused = false;
};

Deframed deframe(const std::vector<std::string_view>& pieces) {
    Deframed read;
    protocol::FrameReader reader;
    for (const auto piece : pieces) {
        reader.feed(piece);
        auto next = reader.next();
        for (; next && *next; next = reader.next()) read.messages.push_back(std::move(**next));
        read.is_refused = !next;
        if (read.is_refused) break;
    }
    return read;
}

// Up to the first End, or to the last message.
std::string data_in(std::string_view frames, const std::function<bool(protocol::StreamId)>& is_wanted, bool past_end) {
    std::string bytes;
    for (const auto& message : deframe({frames}).messages) {
        const auto* end = std::get_if<protocol::End>(&message);
        if (end != nullptr && is_wanted(end->stream) && !past_end) break;
        const auto* data = std::get_if<Data>(&message);
        if (data != nullptr && is_wanted(data->stream)) bytes += data->bytes;
    }
    return bytes;
}

bool check_frames(std::string_view input) {
    const auto whole = deframe({input});
    const auto cut_up = deframe(pieces_of(input));
    const auto written = frames_of(whole.messages);
    require(input.starts_with(written), "a message has one encoding");
    require(frames_of(cut_up.messages) == written && cut_up.is_refused == whole.is_refused, "cuts change nothing");
    return !whole.messages.empty();
}

template <std::size_t... Tags>
Strings one_frame_of_each_kind(std::index_sequence<Tags...> /*tags*/) {
    return {frames_of({Message(std::in_place_index<Tags>)})...};
}

Strings frame_seeds() {
    auto seeds = one_frame_of_each_kind(std::make_index_sequence<std::variant_size_v<Message>>());
    const NetworkRules rules{{{{"a.test", {https_port}}, Permit::download, {"/audit"}}}};
    seeds.push_back(frames_of({protocol::SetUpGateway{{rules, {{.name = "KEY", .paths = {"/v1"}}}}}}));
    seeds.push_back(frames_of({protocol::Configure{.commands = {{{"git"}}, {{"push"}}}}, protocol::Entries{{{"a"}}}}));
    return seeds;
}

bool check_link(std::string_view input) {
    Loop loop;
    Peer peer(input);
    Peer output("");
    Peer connection("a request");
    protocol::Link link(std::move(peer.near));
    protocol::Streams streams(loop, link);
    streams.receive_into({}, std::move(output.near));
    require(streams.connect(protocol::first_connection, std::move(connection.near)).has_value(),
            "a socket can be joined");
    link.serve(loop, [&](Message& message) -> Result<> {
        if (TRY(streams.handle(message))) return {};
        return protocol::Link::unexpected(message);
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

bool check_tether(std::string_view input) {
    Loop loop;
    Peer local("for the other end");
    pod::Tether tether(loop, std::move(local.near));
    for (const auto& said : parts_of<2>(input)) {
        Peer peer(said);
        tether.attach(std::move(peer.near));
        loop.turn_while([&] { return tether.is_attached(); }, loop_patience);
        require(!tether.is_attached(), "a connection is given up when its peer has ended");
        const auto is_any = [](auto /*stream*/) { return true; };
        require(data_in(said, is_any, true).starts_with(local.heard()), "only data is delivered, in order");
        require(has_text("for the other end", data_in(peer.heard(), is_any, true)),
                "no byte is sent twice on one link");
    }
    return tether.has_joined();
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
        {"frames", check_frames, frame_seeds()},
        {"link",
         check_link,
         {frames_of({Data{{}, "one"}, Data{connection, "reply"}, protocol::Credit{connection, 9}, Data{{}, "two"},
                     End{}, End{connection, true}, protocol::Reset{connection}, protocol::Failed{"why"}})}},
        {"tether",
         check_tether,
         {of_parts({frames_of({Delivered{0}, Data{{}, "one"}}), frames_of({Delivered{4}, Data{{}, "two"}, End{}})})}},
        {"dns",
         check_dns,
         {"id\1\0\0\1\0\0\0\0\0\1\3www\7Example\4test\0\0\1\0\1\0\0\x29\x10\0\0\0\0\0\0\0"s,
          "id\1\0\0\1\0\0\0\0\0\0\5_http\4_tcp\4test\0\0\x21\0\1"s}},
    };
}

}  // namespace berm::fuzz
