#include "helpers/docker/helper.hpp"

#include <sys/socket.h>

#include "base/encoding.hpp"
#include "helpers/docker/bodies.hpp"

namespace berm::docker {
namespace {

constexpr auto helper_patience = std::chrono::minutes(2);

Result<gateway::Channel> run_attached(const Engine& engine, const std::string& id) {
    TRY(engine.ask({"POST", fmt::format("/containers/{}/start", id)}));
    return engine.open_streams(fmt::format("/containers/{}/attach?stream=1&stdin=1&stdout=1&stderr=1", id));
}

}  // namespace

Result<Helper> Helper::start(TaskEngine& engine, Wish wish) {
    using boost::json::object;
    auto& host = wish.host;
    host["NetworkMode"] = "none";
    host["CapDrop"] = to_json(Strings{"ALL"});
    host["CapAdd"] = to_json(wish.capabilities);
    host["SecurityOpt"] = to_json(Strings{"no-new-privileges"});
    host["IpcMode"] = "private";
    host["LogConfig"] = object{{"Type", "none"}};
    host["Memory"] = host["MemorySwap"] = mebibytes(512).count;
    host["PidsLimit"] = 1024;
    const object body{{"Image", TRY(engine.relay_image())},
                      {"Cmd", to_json(Strings{relay_path, protocol::container_role, wish.role})},
                      {"Env", to_json(blank_proxies())},
                      {"Hostname", wish.hostname},
                      {"Labels", engine.own_label()},
                      {"OpenStdin", true},
                      {"StdinOnce", true},
                      {"HostConfig", host}};
    const auto name = fmt::format("{}.{}-{}", engine.owner(), wish.role, random_hex(4));
    const auto id = text_at(TRY(engine.make({"POST", "/containers/create?name=" + name, json_line(body)})), "/Id");
    auto streams = run_attached(engine, id);
    if (streams) return Helper(std::move(*streams), id);
    best_effort(engine.remove_container(id));
    return fail("the engine cannot start berm's {} helper: {}", wish.role, streams.error().message);
}

Result<> Helper::send(const protocol::ToHelper& request) {
    std::string frame;
    protocol::encode(request, frame);
    return streams_.write(frame, Clock::now() + helper_patience);
}

Result<protocol::FromHelper> Helper::receive() {
    while (true) {
        if (auto message = TRY(frames_.next<protocol::FromHelper>())) return std::move(*message);
        const auto bytes = TRY(streams_.read(Clock::now() + helper_patience));
        if (bytes.empty()) return fail("berm's helper has ended");
        frames_.feed(container_.empty() ? bytes : output_.feed(bytes));
    }
}

Result<> Helper::ask(const protocol::ToHelper& request, const Take& take) {
    TRY(send(request));
    Result<> taken;
    while (true) {
        auto answer = receive();
        if (!answer) {
            shutdown(streams_.socket().get(), SHUT_RDWR);  // a late answer would be taken for the next request's
            return Failure(answer.error());
        }
        if (std::holds_alternative<protocol::Done>(*answer)) return taken;
        if (std::holds_alternative<protocol::Failed>(*answer) || !take) return protocol::unexpected(*answer);
        if (taken) taken = take(*answer);
    }
}

}  // namespace berm::docker
