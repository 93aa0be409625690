#include "helpers/gateway/http_io.hpp"

#include "base/units.hpp"

namespace berm::gateway {
namespace {

using Take = std::function<Result<>(std::string_view)>;

constexpr std::size_t longest_head = 32768;

// Up to and including `end`.
Result<std::string> read_until(Channel& channel, std::string_view end, std::size_t longest, Deadline deadline) {
    std::string text;
    while (true) {
        const auto searched = text.size() - std::min(text.size(), end.size());
        const auto piece = TRY(channel.read(deadline, std::min<std::size_t>(longest, 4096)));
        if (piece.empty()) return text.empty() ? Result<std::string>("") : fail("it ended in the middle");
        text += piece;
        const auto found = text.find(end, searched);
        if (std::min(found, text.size()) > longest) return fail("its head is longer than {}", Bytes{longest});
        if (found != std::string::npos) {
            channel.put_back(std::string_view(text).substr(found + end.size()));
            return text.erase(found + end.size());
        }
        if (text.find("\n\n", searched) != std::string::npos) return fail("its lines must end in CRLF");
    }
}

Result<> read_exactly(Channel& channel, std::uint64_t count, Deadline deadline, const Take& take) {
    while (count > 0) {
        const auto piece = TRY(channel.read(deadline, std::min<std::uint64_t>(count, 65536)));
        if (piece.empty()) return fail("its body was cut short");
        count -= piece.size();
        TRY(take(piece));
    }
    return {};
}

Result<std::string> read_line(Channel& channel, Deadline deadline) {
    auto line = TRY(read_until(channel, "\r\n", 4096, deadline));
    if (line.empty()) return fail("its body was cut short");
    return line.erase(line.size() - 2);
}

Result<> read_chunks(Channel& channel, Deadline deadline, const Take& take) {
    while (true) {
        const auto size = TRY(parse_chunk_size(TRY(read_line(channel, deadline))));
        if (size == 0) break;
        TRY(read_exactly(channel, size, deadline, take));
        if (!TRY(read_line(channel, deadline)).empty()) return fail("a chunk is longer than its size");
    }
    for (int trailers = 0; trailers < 64; ++trailers) {
        if (TRY(read_line(channel, deadline)).empty()) return {};
    }
    return fail("it has too many trailers");
}

}  // namespace

Result<std::string> read_head(Channel& channel, Deadline deadline) {
    return read_until(channel, "\r\n\r\n", longest_head, deadline);
}

Result<> read_body(Channel& channel, Framing framing, Deadline deadline, const Take& take) {
    if (framing.kind == Framing::Kind::length) return read_exactly(channel, framing.length, deadline, take);
    if (framing.kind == Framing::Kind::chunked) return read_chunks(channel, deadline, take);
    while (true) {
        const auto piece = TRY(channel.read(deadline));
        if (piece.empty()) return {};
        TRY(take(piece));
    }
}

Result<std::string> read_whole_body(Channel& channel, Framing framing, Deadline deadline, std::size_t longest) {
    const auto too_long = fail("its body is longer than {}", Bytes{longest});
    if (framing.length > longest) return too_long;
    std::string body;
    TRY(read_body(channel, framing, deadline, [&](std::string_view piece) -> Result<> {
        if (body.append(piece).size() > longest) return too_long;
        return {};
    }));
    return body;
}

Result<> forward_body(Channel& from, Framing framing, Channel& to, bool chunked, const Rewrite& rewrite,
                      const std::function<void(std::string_view)>& observe) {
    if (framing.kind == Framing::Kind::length && !chunked && !rewrite && !observe && from.is_plain() && to.is_plain())
        return relay_bytes(from, to, framing.length);
    const auto send = [&](std::string_view piece) -> Result<> {
        if (piece.empty()) return {};
        auto written =
            chunked ? to.write(fmt::format("{:x}\r\n", piece.size()).append(piece).append("\r\n")) : to.write(piece);
        if (observe) observe(piece);
        return written;
    };
    TRY(read_body(from, framing, never,
                  [&](std::string_view piece) { return rewrite ? send(rewrite(piece)) : send(piece); }));
    if (rewrite) TRY(send(rewrite({})));
    return chunked ? to.write("0\r\n\r\n") : Result<>{};
}

}  // namespace berm::gateway
