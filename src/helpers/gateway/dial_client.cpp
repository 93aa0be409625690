#include "helpers/gateway/dial_client.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace berm::gateway {

Result<Fd> ask_dialler(const protocol::DialRequest& request, const Fd& cancelled, Duration patience) {
    static const Fd dialler(protocol::dial_descriptor);
    auto ends = TRY(make_socket_pair(SOCK_SEQPACKET));
    std::string frame;
    protocol::encode(request, frame);
    TRY(send_descriptor(dialler, ends.second, frame));
    ends.second.close();
    std::array<pollfd, 2> watched{{{ends.first.get(), POLLIN, 0}, {cancelled.get(), POLLIN, 0}}};
    TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), static_cast<int>(std::max(patience, Duration{}).count())));
    if (watched.front().revents == 0) return fail("it did not answer in time");
    std::string answer;
    if (auto opened = TRY(receive_descriptor(ends.first, answer))) return opened;
    protocol::FrameReader frames;
    frames.feed(answer);
    const auto message = TRY(frames.next<protocol::DialAnswer>());
    if (!message) return fail("the dialler has ended");
    const auto& failed = std::get<protocol::DialFailed>(*message);
    return Failure(Error{failed.reason, failed.is_refusal ? answer_is_no : 0});
}

}  // namespace berm::gateway
