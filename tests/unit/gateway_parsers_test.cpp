#include "base/encoding.hpp"
#include "helpers/gateway/downloads.hpp"
#include "helpers/gateway/first_bytes.hpp"
#include "helpers/gateway/keys.hpp"
#include "helpers/gateway/replay.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

using namespace gateway;

std::string with_length(const std::string& body, int length_bytes) {
    std::string out;
    while (length_bytes-- > 0) out += static_cast<char>(body.size() >> (8 * length_bytes));
    return out + body;
}

std::string name_extension(const std::string& name) {
    return std::string(2, '\0') + with_length(with_length('\0' + with_length(name, 2), 2), 2);
}

std::string tls_hello(const std::string& extensions, std::size_t record_size) {
    const auto hello = '\1' + with_length("\3\3" + std::string(33, '\0') + with_length("ab", 2) + with_length("c", 1) +
                                              with_length(extensions, 2),
                                          3);
    std::string records;
    for (std::size_t at = 0; at < hello.size(); at += record_size)
        records += "\x16\3\1" + with_length(hello.substr(at, record_size), 2);
    return records;
}

TEST(TlsHellos, GiveTheirNameHoweverTheyAreCut) {
    for_all([] {
        const auto bytes = tls_hello(name_extension("a.test"), *rc::gen::inRange<std::size_t>(1, 100));
        RC_ASSERT(read_opening(bytes).value().server_name == "a.test");
        const auto part = bytes.substr(0, *rc::gen::inRange<std::size_t>(1, bytes.size()));
        RC_ASSERT(read_opening(part).value().speaks == Opening::Speaks::not_known_yet);
    });
}

TEST(TlsHellos, ThatAreDamagedNameNothingThatTheyDoNotHold) {
    for_all([](char byte) {
        auto bytes = tls_hello(name_extension("a.test"), 1000);
        bytes[*rc::gen::inRange<std::size_t>(0, bytes.size())] = byte;
        RC_ASSERT(bytes.find(read_opening(bytes).value_or(Opening{}).server_name) != std::string::npos);
    });
    EXPECT_EQ(error_of(read_opening(tls_hello(name_extension("a.test") + name_extension("b.test"), 1000))),
              "its TLS hello is malformed");
}

TEST(Requests, WithAmbiguousFramingAreRefused) {
    for (const std::string fields :
         {"Content-Length: 1\r\nContent-Length: 1", "Content-Length: +1", "Content-Length: 1, 1",
          "Transfer-Encoding: gzip", "Transfer-Encoding: chunked\r\nContent-Length: 1",
          "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"}) {
        EXPECT_EQ(error_of(Request::parse("POST / HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n\r\n")),
                  "the length of its body is ambiguous")
            << fields;
    }
    for (const std::string fields :
         {"Host: b", "Content-Length : 1", " folded: 1", "A: b\nC: d", "A: b\rC: d", "bare"}) {
        EXPECT_FALSE(Request::parse("POST / HTTP/1.1\r\nHost: a\r\n" + fields + "\r\n\r\n")) << fields;
    }
}

TEST(Requests, MeanTheSameOnceWrittenAnew) {
    for_all([] {
        const auto fields =
            *rc::gen::scale(0.05, text_from({"\r\nA: b", "\r\nContent-Length: 3", "\r\nTransfer-Encoding: chunked",
                                             "\r\n", "\n", " ", "\t", ":", "1"}));
        const auto request = Request::parse("PUT /x HTTP/1.1\r\nHost: a" + fields + "\r\n\r\n");
        if (!request) return;
        const auto again = Request::parse(request->str()).value();
        RC_ASSERT(again.headers.fields == request->headers.fields);
        RC_ASSERT(again.body.length == request->body.length);
        RC_ASSERT(request->str().find("\r\n\r\n") == request->str().size() - 4);
    });
}

TEST(ChunkSizes, AreHexadecimalAndNothingElse) {
    for_all([](std::uint32_t size) { RC_ASSERT(parse_chunk_size(fmt::format("{:x};name=1", size)).value() == size); });
    for (const char* line : {"", " 1", "1 ", "0x1", "-1", "fffffffffffffffff", "1;\n"})
        EXPECT_FALSE(parse_chunk_size(line)) << line;
}

TEST(GitFetches, HoldOnlyTheProtocolsOwnWords) {
    for_all([] {
        const auto line = [](const std::string& text) { return fmt::format("{:04x}{}", text.size() + 4, text); };
        const auto fetch = *text_from({line("command=fetch"), line("agent=git/2"),
                                       line("want " + std::string(40, 'a') + "\n"), line("done\n"), "0000", "0001"});
        RC_ASSERT(check_git_fetch(fetch).has_value());
        RC_ASSERT(!check_git_fetch(
            fetch + *rc::gen::element<std::string>(line("PACK"), line("command=push"), "00", "0009want", "{\"a\":1}")));
    });
}

TEST(LfsBatches, AreDownloadsOnEveryServer) {
    EXPECT_EQ(rebuild_lfs_download(R"({"operation":"download","Operation":"upload","objects":[]})").value_or(""),
              "{\"operation\":\"download\",\"transfers\":[\"basic\"],\"objects\":[]}\n");
    EXPECT_FALSE(rebuild_lfs_download(R"({"operation":"download","operation":"upload","objects":[]})"));
}

TEST(Routes, MatchWhole) {
    EXPECT_TRUE(matches_route("/api/*/*/paths-info/*", "/api/a/b/paths-info/main"));
    EXPECT_FALSE(matches_route("**/audits", "/audits/publish"));
    EXPECT_FALSE(matches_route("/api/*/paths-info/*", "/api/me/paths-info/commit/main"));
}

TEST(Scrubbers, FindAKeyHoweverTheReplyIsCut) {
    for_all([] {
        const auto pieces = *rc::gen::container<Strings>(
            rc::gen::element<std::string>("key", "-key-", "value", "key-key-value", "k", " "));
        Scrubber in_pieces;
        in_pieces.add("key-key-value", "STAND-IN");
        auto at_once = in_pieces;
        std::string out;
        for (const auto& piece : pieces) out += in_pieces.pass(piece);
        out += in_pieces.pass({});
        const auto whole = at_once.pass(join(pieces, ""));
        RC_ASSERT(out.find("key-key-value") == std::string::npos);
        RC_ASSERT(out == whole + at_once.pass({}));
    });
}

TEST(Recordings, KeepAnyBodyAndSendNoWordOfTheAsker) {
    for_all([](const Strings& bodies, const std::string& own) {
        const auto post = [](const std::string& word, const std::string& body) {
            return WholeRequest{
                "https://a.test", {"POST", "/p?" + word, false, {{{"Host", "a.test"}, {"X", word}}}}, body};
        };
        std::string text;
        for (const auto& body : bodies) text += recording_entry(post("recorded", body));
        auto recording = parse_recording(text).value();
        RC_ASSERT(std::ranges::equal(recording, bodies, {}, &WholeRequest::body));
        if (!text.empty()) RC_ASSERT(!parse_recording(text.substr(0, text.size() - 1)));

        const auto sent = Replayer(std::move(recording)).replace(post("stolen", own));
        RC_ASSERT(sent.has_value() == !bodies.empty());
        if (!sent) return;
        RC_ASSERT(contains(bodies, sent->body));
        RC_ASSERT(sent->head.str().find("stolen") == std::string::npos);
    });
}

TEST(Encodings, CarryAnyBytes) {
    EXPECT_EQ(to_base64("me:key"), "bWU6a2V5");
    for_all([](const std::string& bytes) {
        RC_ASSERT(from_base64(to_base64(bytes)).value() == bytes);
        RC_ASSERT(percent_decoded(percent_encoded(bytes)) == bytes);
    });
}

}  // namespace
}  // namespace berm::testing
