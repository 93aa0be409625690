#include "helpers/docker/port_tunnel.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/tar.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/gateway/relay.hpp"

namespace berm::docker {

constexpr const char* relay_name = "relay";

Result<> place_relay(const Engine& engine, const std::string& container, const std::string& program) {
    TRY(engine.ask({.method = "PUT",
                    .target = fmt::format("/containers/{}/archive?path={}", container, relay_folder),
                    .body = tar_of({{relay_name, program, 0555}}),
                    .is_archive = true}));
    return {};
}

Result<> tunnel(const Engine& engine, const std::string& container, Port port, gateway::Channel& task) {
    const auto wish = fmt::format(R"({{"AttachStdin":true,"AttachStdout":true,"Cmd":["{}/{}","dial","{}"]}})",
                                  relay_folder, relay_name, static_cast<unsigned>(port));
    const auto made = TRY(engine.ask({"POST", fmt::format("/containers/{}/exec", container), wish}));
    auto streams = TRY(engine.send({.method = "POST",
                                    .target = fmt::format("/exec/{}/start", text_at(made, "/Id")),
                                    .body = "{}",
                                    .upgrades = true}));
    if (TRY(Engine::await_head(streams, "POST")).status != switching_protocols) return fail("the relay did not start");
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
            is_output_ = header_[0] == STDOUT_FILENO;
            left_ = from_big_endian(header_.substr(4));
            header_.clear();
        }
    }
    return output;
}

}  // namespace berm::docker
