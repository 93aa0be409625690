#include "helpers/docker/engine.hpp"

#include <fcntl.h>

#include <thread>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/sockets.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/gateway/http_io.hpp"

namespace berm::docker {

gateway::Channel channel_of(Fd socket) {
    static gateway::Control control;
    return {std::move(socket), control};
}

Result<Engine> Engine::reach(const Path& socket) {
    Engine engine;
    engine.folder_ = TRY(open_file(socket.parent(), O_PATH | O_DIRECTORY));
    engine.name_ = socket.name();
    auto channel = TRY(engine.send({"GET", "/_ping"}));
    const auto head =
        TRY(gateway::Response::parse(TRY(gateway::read_head(channel, Clock::now() + std::chrono::seconds(30))), "GET"));
    engine.version_ = head.headers.lowered("api-version");
    engine.is_podman_ = head.headers.has("libpod-api-version");
    if (engine.version_.empty()) return fail("what answers at {} is neither Docker nor Podman", socket);
    return engine;
}

Result<gateway::Channel> Engine::send(const Outgoing& request) const {
    const bool needs_version = !version_.empty() && !request.target.starts_with("/v1.") && request.target != "/_ping";
    gateway::Request head{request.method, (needs_version ? "/v" + version_ : "") + request.target};
    head.headers.fields = {{"Host", "docker"},
                           {"Connection", request.upgrades ? "Upgrade" : "close"},
                           {"Content-Type", request.is_archive ? "application/x-tar" : "application/json"}};
    if (request.upgrades) head.headers.set("Upgrade", "tcp");
    head.headers.set(request.is_streamed ? "Transfer-Encoding" : "Content-Length",
                     request.is_streamed ? "chunked" : std::to_string(request.body.size()));
    auto channel = channel_of(TRY(connect_in(folder_, name_)));
    TRY(set_nonblocking(channel.socket()));
    TRY(channel.write(head.str().append(request.body)));
    return channel;
}

Result<gateway::Response> Engine::await_head(gateway::Channel& channel, std::string_view method,
                                             gateway::Deadline due) {
    const auto head = TRY(gateway::read_head(channel, due));
    if (head.empty()) return fail("the engine hung up");
    return gateway::Response::parse(head, method);
}

Result<Json> Engine::ask(const Outgoing& request) const {
    auto channel = TRY(send(request));
    const auto head = TRY(await_head(channel, request.method, request.due));
    const auto text = TRY(gateway::read_whole_body(channel, head.body, request.due, mebibytes(32).count));
    auto answer = parse_json(text).value_or(Json());
    if (head.status < status::bad_request) return answer;
    return reject(static_cast<int>(head.status), "{}", answer.is_object() ? text_at(answer, "/message") : text);
}

Result<> Engine::clear(const std::string& owner) const {
    const auto filters = percent_encoded(fmt::format(R"({{"label":["{}={}"]}})", owner_label, owner));
    const auto due = Clock::now() + std::chrono::seconds(30);
    const auto ask_in_time = [&](const char* method, const std::string& target) {
        return ask({.method = method, .target = target, .due = due});
    };
    std::string last_error;
    // The engine refuses to remove what it is removing already, so this tries again.
    while (Clock::now() < due) {
        Strings left;
        const auto containers = TRY(ask_in_time("GET", "/containers/json?all=1&filters=" + filters));
        const auto volumes = TRY(ask_in_time("GET", "/volumes?filters=" + filters));
        const auto is_own = [&](const Json& one) {
            return text_at(one, fmt::format("/Labels/{}", owner_label)) == owner;
        };
        for (const auto& container : array_at(containers, "")) {
            if (!is_own(container)) continue;
            // Podman would first wait ten seconds for the container to stop.
            if (is_podman_)
                best_effort(ask_in_time("POST", fmt::format("/containers/{}/kill", text_at(container, "/Id"))));
            left.push_back(fmt::format("/containers/{}?force=1&v=1", text_at(container, "/Id")));
        }
        for (const auto& volume : array_at(volumes, "/Volumes")) {
            if (is_own(volume)) left.push_back("/volumes/" + text_at(volume, "/Name"));
        }
        if (left.empty()) return {};
        for (const auto& target : left) {
            if (const auto removed = ask_in_time("DELETE", target); !removed) {
                last_error = removed.error().message;
                std::this_thread::sleep_for(Duration(20));
            }
        }
    }
    return fail("the engine does not remove them: {}", last_error);
}

}  // namespace berm::docker
