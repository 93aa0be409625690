#include "mcp/server.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <deque>

#include "agents/rules_text.hpp"
#include "base/console.hpp"
#include "mcp/tools.hpp"
#include "settings/command.hpp"

namespace berm::mcp {
namespace {

using boost::json::object;

constexpr std::array known_versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr std::size_t longest_message = std::size_t{16} << 20U;
constexpr std::size_t most_queued = 64;

enum class Fault : int { not_json = -32700, bad_request = -32600, no_method = -32601, bad_parameters = -32602 };

std::string as_unicode(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto length = utf8_length(bytes);
        text += length == 0 ? "\xef\xbf\xbd" : bytes.substr(0, length);
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text;
}

void reply(const Json& id, const Json& result) {
    print(json_line(object{{"jsonrpc", "2.0"}, {"id", id}, {"result", result}}));
}

void reply(const Json& id, Fault fault, const std::string& message) {
    print(json_line(object{{"jsonrpc", "2.0"},
                           {"id", id},
                           {"error", object{{"code", static_cast<int>(fault)}, {"message", to_json(message)}}}}));
}

// Tool calls run one at a time, in order. Pings and cancellations are answered meanwhile.
class Server {
public:
    Server(Machine& machine, const Options& options, std::string instructions)
        : instructions_(std::move(instructions)),
          runner_(loop_, machine.options()),
          tools_(machine, options, runner_) {}

    Result<> run() {
        const auto signals = TRY(loop_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int /*signal*/) {
            calls_.clear();
            runner_.cancel();
            input_.reset();
        }));
        input_ = loop_.watch(STDIN_FILENO, POLLIN, [this] { read_input(); });
        while (input_ || !calls_.empty()) {
            if (calls_.empty()) {
                loop_.turn();
                continue;
            }
            const auto request = std::move(calls_.front());
            calls_.pop_front();
            call(request);
        }
        tools_.finish_all();
        return {};
    }

private:
    void read_input() {
        const auto bytes = read_some(STDIN_FILENO).value_or("");
        if (bytes.empty()) {
            lines_.finish();
            return input_.reset();
        }
        if (unfinished_ <= longest_message) {
            lines_.feed(bytes);
        } else if (const auto end = bytes.find('\n'); end != std::string::npos) {
            lines_.feed(bytes.substr(end));
        }
        unfinished_ = contains(bytes, '\n') ? 0 : unfinished_ + bytes.size();
    }

    void take(std::string_view line) {
        if (trim(line).empty()) return;
        if (line.size() > longest_message)
            return reply(nullptr, Fault::bad_request, "a message is over the limit of 16M");
        const auto message = parse_json(line);
        if (!message) return reply(nullptr, Fault::not_json, "that line is not JSON");
        const auto* id = object_at(*message, "").if_contains("id");
        const auto method = text_at(*message, "/method");
        if (method == "notifications/cancelled") return cancel(object_at(*message, "/params").if_contains("requestId"));
        if (object_at(*message, "").contains("result") || object_at(*message, "").contains("error")) return;
        if (method.empty())
            return reply(id != nullptr ? *id : nullptr, Fault::bad_request, "a request is an object with a method");
        if (id == nullptr) return;
        if (method == "initialize") return reply(*id, greeting(text_at(*message, "/params/protocolVersion")));
        if (method == "ping") return reply(*id, object());
        if (method == "tools/list") return reply(*id, object{{"tools", Tools::describe()}});
        if (method != "tools/call") return reply(*id, Fault::no_method, "there is no method " + method.substr(0, 100));
        if (calls_.size() >= most_queued) return reply(*id, Fault::bad_request, "too many calls are waiting");
        calls_.push_back(*message);
    }

    [[nodiscard]] Json greeting(const std::string& asked) const {
        return object{{"protocolVersion", contains(known_versions, asked) ? asked : known_versions.front()},
                      {"capabilities", object{{"tools", object()}}},
                      {"serverInfo", object{{"name", "berm"}, {"version", release_version}}},
                      {"instructions", to_json(instructions_)}};
    }

    void cancel(const Json* id) {
        if (id == nullptr) return;
        std::erase_if(calls_, [&](const Json& request) { return request.at("id") == *id; });
        if (current_ != *id) return;
        current_.reset();
        runner_.cancel();
    }

    void call(const Json& request) {
        const auto name = text_at(request, "/params/name");
        if (!Tools::has(name))
            return reply(request.at("id"), Fault::bad_parameters, "there is no tool " + name.substr(0, 100));
        current_ = request.at("id");
        runner_.begin();
        const auto outcome = tools_.call(name, object_at(request, "/params/arguments"));
        if (!current_) return;
        const boost::json::array content{
            object{{"type", "text"}, {"text", as_unicode(outcome ? *outcome : outcome.error().message)}}};
        reply(*std::exchange(current_, std::nullopt), object{{"content", content}, {"isError", !outcome}});
    }

    std::string instructions_;
    Loop loop_;
    Runner runner_;
    Tools tools_;
    Loop::Watch input_;
    Records lines_{'\n', [this](std::string_view line) { take(line); }};
    std::size_t unfinished_ = 0;
    std::deque<Json> calls_;
    std::optional<Json> current_;
};

}  // namespace

Result<> serve(Machine& machine, const Settings& settings, const Options& options) {
    if (options.has(setting::mcp)) return fail("--mcp is for an agent inside a sandbox. Leave it out");
    const auto instructions =
        "Run this project's code only through these tools. Call start_task first; finish_task hands the work to the "
        "user.\n\n" +
        agents::rules_text(settings, agents::Reader::anywhere);
    return Server(machine, options, instructions).run();
}

}  // namespace berm::mcp
