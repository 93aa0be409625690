#include "helpers/docker/engine.hpp"

#include <map>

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

Result<> write_chunk(gateway::Channel& channel, std::string_view piece) {
    TRY(channel.write(fmt::format("{:x}\r\n", piece.size())));
    TRY(channel.write(piece));
    return channel.write("\r\n");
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
    if (!request.registry_login.empty()) head.headers.set("X-Registry-Auth", request.registry_login);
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

Result<gateway::Channel> Engine::open_streams(const std::string& target, std::string_view body) const {
    auto streams = TRY(send({.method = "POST", .target = target, .body = body, .upgrades = true}));
    const auto head = TRY(await_head(streams, "POST"));
    if (head.status == switching_protocols) return streams;
    TRY(read_answer(streams, head));
    return fail("the engine does not hand over a program's streams");
}

Result<Json> Engine::ask(const Outgoing& request) const {
    auto channel = TRY(send(request));
    return read_answer(channel, TRY(await_head(channel, request.method, request.due)), request.due);
}

Result<Json> Engine::read_answer(gateway::Channel& channel, const gateway::Response& head, gateway::Deadline due) {
    const auto text = TRY(gateway::read_whole_body(channel, head.body, due, mebibytes(32).count));
    auto answer = parse_json(text).value_or(Json());
    if (head.status < status::bad_request) return answer;
    return reject(static_cast<int>(head.status), "{}", answer.is_object() ? text_at(answer, "/message") : text);
}

Result<> Engine::remove_container(const std::string& id, bool by_force) const {
    // Podman would first wait ten seconds for the container to stop.
    if (by_force && is_podman_) best_effort(ask({"POST", fmt::format("/containers/{}/kill", id)}));
    // A container's unnamed volumes go with it, since nothing would say later whose they were.
    const auto removed = ask({"DELETE", fmt::format("/containers/{}?v=1&force={}", id, by_force)});
    if (!removed && removed.error().code != status::not_found) return Failure(removed.error());
    return {};
}

Result<> Engine::clear(const std::string& owner) const {
    const auto filters = percent_encoded(fmt::format(R"({{"label":["{}={}"]}})", owner_label, owner));
    constexpr auto patience = std::chrono::seconds(30);
    auto due = Clock::now() + patience;
    const auto ask_in_time = [&](const char* method, const std::string& target) {
        return ask({.method = method, .target = target, .due = due});
    };
    // The newest come first, since they rest on the older ones.
    const auto own_in = [&](const std::string& target, const char* place, const char* key) -> Result<Strings> {
        const auto answer = TRY(ask_in_time("GET", target + filters));
        std::multimap<std::int64_t, Json, std::greater<>> listed;
        for (const auto& one : array_at(answer, place)) listed.emplace(number_at(one, "/Created"), one);
        Strings found;
        for (const auto& [created, one] : listed) {
            if (text_at(one, fmt::format("/Labels/{}", owner_label)) == owner) found.push_back(text_at(one, key));
        }
        return found;
    };
    std::string last_error;
    // The engine refuses to remove what it is removing already, or what is still in use, so this tries again.
    while (Clock::now() < due) {
        Strings left;
        for (const auto& id : TRY(own_in("/containers/json?all=1&filters=", "", "/Id"))) {
            if (is_podman_) best_effort(ask_in_time("POST", fmt::format("/containers/{}/kill", id)));
            left.push_back(fmt::format("/containers/{}?force=1&v=1", id));
        }
        for (const auto& name : TRY(own_in("/volumes?filters=", "/Volumes", "/Name")))
            left.push_back("/volumes/" + name);
        // Without noprune, a base that the user has left untagged would go too.
        for (const auto& id : TRY(own_in("/images/json?all=1&filters=", "", "/Id")))
            left.push_back(fmt::format("/images/{}?noprune=1", id));
        if (left.empty()) return {};
        for (const auto& target : left) {
            if (const auto removed = ask_in_time("DELETE", target); !removed) {
                last_error = removed.error().message;
                std::this_thread::sleep_for(Duration(20));
            } else {
                due = Clock::now() + patience;
            }
        }
    }
    return fail("the engine does not remove them: {}", last_error);
}

}  // namespace berm::docker
