#include "helpers/docker/port_tunnel.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/tar.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/gateway/relay.hpp"

namespace berm::docker {

Result<> place_relay(const Engine& engine, const std::string& container, const std::string& program) {
    TRY(engine.ask({.method = "PUT",
                    .target = fmt::format("/containers/{}/archive?path={}", container, relay_folder),
                    .body = tar_of({{Path(relay_path).name(), program, 0555}}),
                    .is_archive = true}));
    return {};
}

Result<gateway::Channel> start_relay(const Engine& engine, const std::string& container, const Strings& arguments) {
    Strings command{relay_path};
    append(command, arguments);
    const boost::json::object wish{{"AttachStdin", true}, {"AttachStdout", true}, {"Cmd", to_json(command)}};
    const auto made = TRY(engine.ask({"POST", fmt::format("/containers/{}/exec", container), json_line(wish)}));
    return engine.open_streams(fmt::format("/exec/{}/start", text_at(made, "/Id")), "{}");
}

Result<> tunnel(const Engine& engine, const PortPlace& place, gateway::Channel& task) {
    Strings arguments{"dial", std::to_string(static_cast<unsigned>(place.port))};
    if (!place.address.empty()) arguments.push_back(place.address);
    auto streams = TRY(start_relay(engine, place.container, arguments));
    OutputFrames frames;
    return gateway::relay(task, streams, [&](std::string_view bytes) { return frames.feed(bytes); });
}

std::string OutputFrames::feed(std::string_view bytes) {
    constexpr std::size_t header_size = 8;
    std::string output;
    while (!bytes.empty()) {
        const auto piece = bytes.substr(0, left_ != 0 ? left_ : header_size - header_.size());
        bytes.remove_prefix(piece.size());
        if (left_ != 0) {
            left_ -= piece.size();
            if (is_output_) output += piece;
        } else if (header_.append(piece).size() == header_size) {
            is_output_ = with_errors_ || header_[0] == STDOUT_FILENO;
            left_ = from_big_endian(header_.substr(4));
            header_.clear();
        }
    }
    return output;
}

}  // namespace berm::docker
