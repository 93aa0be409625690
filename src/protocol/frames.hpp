#pragma once

#include <optional>

#include "base/result.hpp"
#include "protocol/messages.hpp"

namespace berm::protocol {

// A frame is a 32-bit length, then a tag byte and the fields. Numbers are little-endian; strings and lists start with a
// 32-bit count.
constexpr std::size_t largest_frame = std::size_t{4} << 20U;

void encode(const Message& message, std::string& frames);

// Cuts bytes from an untrusted peer into messages.
class FrameReader {
public:
    void feed(std::string_view bytes);
    // Nothing while a frame is incomplete.
    Result<std::optional<Message>> next();

private:
    std::string buffer_;
    std::size_t consumed_ = 0;
};

}  // namespace berm::protocol
