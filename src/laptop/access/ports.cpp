#include "laptop/access/ports.hpp"

#include "agents/agent_preset.hpp"
#include "base/console.hpp"
#include "laptop/access/project_ports.hpp"
#include "protocol/activity.hpp"
#include "settings/task_name.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

constexpr std::size_t most_listed_ports = 1000;
constexpr std::size_t most_tasks_of_a_start = 32;

std::string line_for(Port outer, std::string_view task) {
    return fmt::format("{} {}", static_cast<unsigned>(outer), task);
}

bool starts_work(const Call& call) {
    return call.command.sandbox == SandboxUse::starts || call.is("loop");
}

}  // namespace

Ports::Ports(Call& call)
    : call_(call),
      named_(call.host, "ports", call.rig),
      streams_(call.channel.loop(), call.channel.link()),
      connections_(call.channel.loop(), call.channel.link(), streams_, Connections::Side::host) {}

Result<> Ports::listen(const std::string& task, PublishedPort port, bool lasts) {
    raise_descriptor_limit();
    open_.erase(port.outer);
    auto listeners = std::make_unique<Listeners>(call_.channel.loop());
    const auto listening = listeners->add_on_loopback(port.outer, [this, task, port](Fd connection) {
        connections_.offer(std::move(connection), {task, port.outer});
    });
    if (!listening)
        return fail("{}. Choose another port of this machine, as in 8081:{}", listening.error().message,
                    static_cast<unsigned>(port.inner));
    open_[port.outer] = {task, port, std::move(listeners), lasts};
    return {};
}

// The way back from the browser. With arguments, the user has chosen another.
Result<> Ports::listen_for_login() {
    const auto agent = agents::find_agent(call_.host, call_.arguments.operand);
    if (!agent || !agent->login || !call_.arguments.command.empty()) return {};
    for (const auto& port : agent->login->publish) {
        if (!listen("", TRY(PublishedPort::parse(port)), true))
            return fail(
                "the login needs port {} of this machine, which is in use. End the other login that has it, or choose "
                "a way without the browser's return, such as `berm login codex -- --device-auth`",
                port);
    }
    return {};
}

Result<> Ports::prepare() {
    if (call_.is("login")) return listen_for_login();
    const auto& typed = call_.arguments.sandbox;
    if (typed.has(setting::host_ports))
        say(fmt::format("--host-port opens a port of {}'s loopback, and none of this machine's", call_.rig));
    std::vector<PublishedPort> needed;
    if (call_.is("publish")) needed = {TRY(PublishedPort::parse(call_.arguments.operand))};
    if (starts_work(call_)) {
        needed = call_.configuration
                     ? call_.configuration->settings.publish
                     : TRY(Configuration::load(call_.host, call_.directory, {}, typed)).settings.publish;
    }
    for (const auto port : needed) {
        TRY(listen("", port, true));
        typed_.push_back(port.outer);
    }
    return {};
}

// A port is for one start at a time.
Result<> Ports::remember(const Strings& tasks, Port outer) const {
    return named_.change([&](Strings& lines) {
        std::erase_if(lines, [&](const std::string& line) { return line.starts_with(line_for(outer, "")); });
        for (const auto& task : tasks) lines.push_back(line_for(outer, task));
    });
}

Result<> Ports::accept(const std::string& task, PublishedPort port) {
    TRY(listen(task, port, true));
    std::erase_if(unnamed_, [&](const TaskPort& one) { return one.port.outer == port.outer; });
    return remember({task}, port.outer);
}

std::vector<PublishedPort> Ports::unnamed(const std::string& task) const {
    std::vector<PublishedPort> ports;
    for (const auto& one : unnamed_) {
        if (one.task == task) ports.push_back(one.port);
    }
    return ports;
}

Result<> Ports::follow(PortsPublished published) {
    if (published.ports.size() > most_listed_ports) return fail("it listed too many ports");
    for (const auto& task : published.tasks) TRY(TaskName::parse(task));
    if (published.tasks != published_.tasks && published.tasks.size() <= most_tasks_of_a_start) {
        for (const auto outer : typed_) TRY(remember(published.tasks, outer));
    }
    published_ = std::move(published);
    std::erase_if(open_, [&](const auto& entry) {
        return !entry.second.lasts && std::ranges::none_of(published_.ports, [&](const TaskPort& one) {
            return one.task == entry.second.task && one.port.outer == entry.first;
        });
    });
    unnamed_.clear();
    if (published_.ports.empty() || !(starts_work(call_) || call_.is("attach") || call_.is("watch"))) return {};
    const auto named = named_.lines();
    for (const auto& one : published_.ports) {
        const auto outer = one.port.outer;
        if (open_.contains(outer)) continue;
        const bool is_named = contains(named, line_for(outer, one.task));
        if (!is_named && !is_projects_port(call_, outer)) {
            unnamed_.push_back(one);
            continue;
        }
        if (!is_named) TRY(remember({one.task}, outer));
        if (const auto listening = listen(one.task, one.port, false); !listening && found_taken_.insert(outer).second)
            call_.channel.terminal().tell(
                fmt::format("a port of {} is not published here: {}", one.task, listening.error().message));
    }
    return {};
}

Result<bool> Ports::handle_at_once(FromRig& message) {
    auto* published = std::get_if<PortsPublished>(&message);
    if (published == nullptr) return connections_.handle(message);
    TRY(follow(std::move(*published)));
    return true;
}

Result<int> Ports::finish(Result<int> outcome) {
    for (auto& entry : open_) entry.second.listeners.reset();
    call_.channel.loop().turn_while([this] { return streams_.has_unwritten(); }, last_words_patience);
    if (outcome != 0) return outcome;
    if (call_.is("rm")) {
        best_effort(named_.change([&](Strings& lines) {
            std::erase_if(lines,
                          [&](const auto& line) { return contains(call_.arguments.tasks, cut(line, ' ').second); });
        }));
    }
    const bool goes_on = !published_.ports.empty() || call_.arguments.options.has(setting::detach);
    if (!goes_on || published_.tasks.empty() || open_.empty() || call_.is("watch") || call_.is("publish"))
        return outcome;
    const auto port = open_.begin()->second.port;
    say(fmt::format(
        "a task's ports are on this machine only while berm is connected: `berm publish {0} {1}`, `berm attach {0}` or "
        "`berm --on {2} watch`",
        published_.tasks.front(), ServedPort{port.inner, port.outer}.word(), call_.rig));
    return outcome;
}

}  // namespace berm::laptop
