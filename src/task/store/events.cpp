#include "task/store/events.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <ranges>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/units.hpp"

namespace berm {

void append_event(const Fd& log, EventKind kind, std::string_view subject, Decision decision) {
    constexpr std::array kinds{"task", "command", "network", "limit", "approval", "verify", "decoy"};
    constexpr std::size_t longest_subject = 4096;
    const Json decided = decision == Decision::allow ? "allow" : "deny";
    best_effort(write_all(log.get(),
                          json_line(boost::json::object{{"time", rfc3339(time_now())},
                                                        {"kind", kinds.at(static_cast<std::size_t>(kind))},
                                                        {"subject", to_json(subject.substr(0, longest_subject))},
                                                        {"decision", decision == Decision::none ? Json() : decided}})));
}

std::optional<LoggedEvent> parse_event(std::string_view line) {
    const auto event = parse_json(line);
    if (!event || !event->is_object()) return std::nullopt;
    const auto field = [&](const char* name) {
        const auto* value = event->get_object().if_contains(name);
        return value != nullptr && value->is_string() ? text_of(*value) : "";
    };
    return LoggedEvent{field("time"), field("kind"), field("subject"), field("decision")};
}

Result<> for_each_event(const Path& log, const std::function<void(const LoggedEvent&)>& visit) {
    Records lines('\n', [&](std::string_view line) {
        if (const auto event = parse_event(line)) visit(*event);
    });
    const auto file = TRY(open_file(log, O_RDONLY));
    for (std::string bytes; !(bytes = TRY(read_some(file.get()))).empty();) lines.feed(bytes);
    lines.finish();
    return {};
}

std::string last_decision_in(const Path& log) {
    constexpr off_t tail = 16384;
    const auto file = open_file(log, O_RDONLY).value_or(Fd());
    lseek(file.get(), -tail, SEEK_END);
    const auto text = read_all(file.get()).value_or("");
    const auto lines = split(text, '\n');
    for (const auto line : lines | std::views::reverse) {
        if (const auto event = parse_event(line); event && !event->decision.empty())
            return event->decision + " " + event->subject;
    }
    return {};
}

std::optional<std::string> describe_event(std::string_view line) {
    const auto event = parse_event(line);
    if (!event) return std::nullopt;
    return fmt::format("{}  {:8} {}{}", inert(event->time), inert(event->kind),
                       event->decision.empty() ? "" : inert(event->decision) + " ", inert(event->subject));
}

}  // namespace berm
