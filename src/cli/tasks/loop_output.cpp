#include "cli/tasks/loop_output.hpp"

#include "protocol/usage.hpp"

namespace berm::cli {

std::string loop_as_text(const review::LoopReport& report, const std::string& spending) {
    constexpr std::size_t longest_line = 200;
    auto text = report.progress + "\n";
    if (!report.stop_reason.empty()) text += fmt::format("stopped: {}\n", inert(report.stop_reason));
    if (!spending.empty()) text += fmt::format("used {}\n", spending);
    text += "\n";
    const auto add_detail = [&](std::string_view label, std::string detail) {
        std::ranges::replace(detail, '\n', ' ');
        const auto lines = wrapped(detail, longest_line);
        if (!detail.empty())
            text += fmt::format("       {}{}{}\n", label, lines.front(), lines.size() > 1 ? "..." : "");
    };
    for (const auto& step : report.steps) {
        text += fmt::format("{:3}. {}: {}\n", step.number, step.state, inert(step.title));
        Strings facts;
        if (!step.changes.empty()) facts.push_back(step.changes);
        if (step.rounds != 0) facts.push_back(count_of(step.rounds, "round"));
        if (step.tokens != 0) facts.push_back(describe(Tokens{static_cast<std::int64_t>(step.tokens)}) + " tokens");
        add_detail("", join(facts, "; "));
        add_detail("", step.outcome);
        add_detail("passed over, since ", step.stuck);
        add_detail("the agent said: ", step.last_words);
    }
    return text + "\n";
}

Json loop_to_json(const review::LoopReport& report) {
    const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : to_json(text); };
    boost::json::array steps;
    for (const auto& step : report.steps) {
        steps.push_back(boost::json::object{{"number", step.number},
                                            {"title", to_json(step.title)},
                                            {"state", step.state},
                                            {"rounds", step.rounds},
                                            {"tokens", step.tokens},
                                            {"outcome", text_or_null(step.outcome)},
                                            {"stuck", text_or_null(step.stuck)},
                                            {"last_words", text_or_null(step.last_words)}});
    }
    return boost::json::object{{"stop_reason", text_or_null(report.stop_reason)}, {"steps", steps}};
}

bool Plumbing::has(const review::Event& event) {
    constexpr std::size_t most_remembered = 1000;
    const auto& [time, kind, subject, decision] = event;
    const bool is_start = kind == "task" && subject.starts_with("started in a ");
    const bool is_rounds_command = std::exchange(follows_start_, is_start) && kind == "command";
    if (kind == "network" && decision == "allow") {
        if (contains(allowed_, subject)) return true;
        if (allowed_.size() < most_remembered) allowed_.push_back(subject);
    }
    return is_start || is_rounds_command || (kind == "task" && subject == "exited with status 0");
}

}  // namespace berm::cli
