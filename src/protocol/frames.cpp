#include "protocol/frames.hpp"

#include "protocol/codec.hpp"

namespace berm::protocol {

void FrameReader::feed(std::string_view bytes) {
    buffer_.erase(0, std::exchange(consumed_, 0));
    buffer_ += bytes;
}

Result<std::optional<std::string_view>> FrameReader::next_frame(std::size_t largest) {
    auto waiting = std::string_view(buffer_).substr(consumed_);
    std::uint32_t length = 0;
    if (!codec::take(waiting, length)) return std::nullopt;
    if (length > largest) return fail("a message of {} bytes is over the limit of {}", length, largest);
    if (waiting.size() < length) return std::nullopt;
    consumed_ += sizeof length + length;
    return std::optional(waiting.substr(0, length));
}

BERM_CODEC(StreamMessage);
BERM_CODEC(ConnectionMessage);
BERM_CODEC(ToGuest);
BERM_CODEC(FromGuest);
BERM_CODEC(ToSupervisor);
BERM_CODEC(FromSupervisor);
BERM_CODEC(ToGateway);
BERM_CODEC(FromGateway);
BERM_CODEC(ToDialler);
BERM_CODEC(DialRequest);
BERM_CODEC(DialAnswer);
BERM_CODEC(ToFilter);
BERM_CODEC(FromFilter);
BERM_CODEC(ToHelper);
BERM_CODEC(FromHelper);
BERM_CODEC(ToCollector);
BERM_CODEC(FromCollector);
BERM_CODEC(ToRunner);
BERM_CODEC(FromRunner);
BERM_CODEC(ToMachine);
BERM_CODEC(FromMachine);
BERM_CODEC(TreeMessage);
BERM_CODEC(ToFiller);
BERM_CODEC(FromFiller);
BERM_CODEC(ToSidecar);
BERM_CODEC(FromSidecar);
BERM_CODEC(Resumed);
BERM_CODEC(ToResults);
BERM_CODEC(FromResults);
BERM_CODEC(ToInspect);
BERM_CODEC(FromInspect);
BERM_CODEC(ToReview);
BERM_CODEC(FromReview);
BERM_CODEC(ToQuarantine);
BERM_CODEC(FromQuarantine);
BERM_CODEC(FromDialler);

}  // namespace berm::protocol
