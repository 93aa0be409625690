#include "helpers/gateway/first_bytes.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berm::gateway {
namespace {

using Speaks = Opening::Speaks;

constexpr char handshake_record = 22;
constexpr std::size_t longest_opening = 32768;

Failure malformed() {
    return fail("its TLS hello is malformed");
}

Result<std::string_view> take(std::string_view& bytes, std::size_t count) {
    if (bytes.size() < count) return malformed();
    const auto taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
}

Result<std::string_view> take_vector(std::string_view& bytes, std::size_t length_bytes) {
    const auto length = from_big_endian(TRY(take(bytes, length_bytes)));
    return take(bytes, length);
}

// Two names could be read differently by the server, so only one is taken.
Result<std::string> server_name_in(std::string_view hello) {
    TRY(take(hello, 2 + 32));                                                // version, random
    for (const std::size_t size : {1, 2, 1}) TRY(take_vector(hello, size));  // session, ciphers, compression
    auto extensions = hello.empty() ? hello : TRY(take_vector(hello, 2));
    if (!hello.empty()) return malformed();
    std::optional<std::string> name;
    while (!extensions.empty()) {
        const auto kind = from_big_endian(TRY(take(extensions, 2)));
        auto body = TRY(take_vector(extensions, 2));
        if (kind != 0) continue;
        auto names = TRY(take_vector(body, 2));
        if (name || from_big_endian(TRY(take(names, 1))) != 0) return malformed();
        name = TRY(take_vector(names, 2));
        if (!names.empty() || !body.empty() || name->empty()) return malformed();
    }
    return name.value_or("");
}

// The hello may be spread over several records.
Result<Opening> read_tls(std::string_view bytes) {
    std::string handshake;
    while (bytes.size() >= 5) {
        const auto length = from_big_endian(bytes.substr(3, 2));
        if (bytes[0] != handshake_record || bytes[1] != 3 || length == 0 || length > 16384) return malformed();
        if (bytes.size() < 5 + length) break;
        handshake += bytes.substr(5, length);
        bytes.remove_prefix(5 + length);
        if (handshake.size() < 4) continue;
        const auto whole = 4 + from_big_endian(std::string_view(handshake).substr(1, 3));
        if (handshake[0] != 1 || whole > longest_opening || handshake.size() > whole) return malformed();
        if (handshake.size() == whole)
            return Opening{Speaks::tls, TRY(server_name_in(std::string_view(handshake).substr(4)))};
    }
    return Opening{};
}

Speaks tell_text(std::string_view bytes) {
    if (bytes.starts_with("SSH-")) return Speaks::ssh;
    // Servers pass over empty lines before a request.
    bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
    const auto line = cut(bytes, '\n').first;
    const auto whole = lower_case(trim(line));
    if (whole.size() > 8 && std::string_view(whole).substr(whole.size() - 8).starts_with("http/") &&
        contains(std::string_view(" \t"), whole[whole.size() - 9]))
        return Speaks::http;
    const bool is_text = std::ranges::all_of(line, [](char letter) { return letter >= ' ' || letter == '\r'; });
    return line.size() == bytes.size() && is_text ? Speaks::not_known_yet : Speaks::other;
}

}  // namespace

Result<Opening> read_opening(std::string_view bytes) {
    auto opening = tls_signature.starts_with(bytes.substr(0, 2)) ? TRY(read_tls(bytes)) : Opening{tell_text(bytes)};
    if (opening.speaks == Speaks::not_known_yet && bytes.size() > 2 * longest_opening)
        return fail("its first message is too long");
    return opening;
}

}  // namespace berm::gateway
