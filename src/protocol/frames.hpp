#pragma once

// Messages as bytes. A frame is a 32-bit length, a tag byte and the message's members in order. Numbers are
// little-endian, and strings and lists start with a 32-bit count.

#include <optional>

#include "base/result.hpp"

namespace berm::protocol {

constexpr std::size_t largest_frame = std::size_t{4} << 20U;
// A set of messages may allow more.
template <class Messages>
inline constexpr std::size_t largest_frame_of = largest_frame;

// `Messages` is the variant of one direction of a hop. frames.cpp lists them all.
template <class Messages>
void encode(const Messages& message, std::string& frames);

// Cuts bytes from an untrusted peer into messages.
class FrameReader {
public:
    void feed(std::string_view bytes);
    // Nothing while a frame is incomplete. A message outside the set is an error, and is never decoded.
    template <class Messages>
    Result<std::optional<Messages>> next();

private:
    Result<std::optional<std::string_view>> next_frame(std::size_t largest);

    std::string buffer_;
    std::size_t consumed_ = 0;
};

}  // namespace berm::protocol
