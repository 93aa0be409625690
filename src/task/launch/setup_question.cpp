#include "task/launch/setup_question.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/console.hpp"
#include "remote/laptop_link.hpp"
#include "task/supervisor/approvals.hpp"

namespace berm {
namespace {

constexpr std::string_view setup_scope = "setup's downloads from ";

}  // namespace

Strings presets_approved_for_setup(const TaskRecord& record) {
    Strings presets;
    for (const auto& scope : record.approved) {
        if (scope.starts_with(setup_scope)) presets.push_back(scope.substr(setup_scope.size()));
    }
    return presets;
}

bool approve_for_setup(const TaskContext& context, const std::string& preset, const std::string& request) {
    // One command may run setup on several trees, and should not ask for each.
    static std::set<std::string> asked;
    const bool has_keyboard = isatty(STDERR_FILENO) != 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
    if (!has_keyboard || !asked.insert(context.task.name().str() + preset).second) return false;
    const auto patience = context.configuration.settings.ask_timeout.value_or(std::chrono::minutes(5));
    // No sandbox runs now, so `berm approve` could not answer a notification.
    const Asking asking{.timeout = patience, .notify = ""};
    Loop loop;
    Approvals approvals(loop, context.task, asking, [] {});
    std::optional<protocol::Choice> choice;
    const auto id = approvals.ask({.subject = request, .scope = std::string(setup_scope) + preset},
                                  [&](protocol::Choice given, const std::string& /*refusal*/) { choice = given; });
    if (!id) return choice != protocol::Choice::no;

    say(fmt::format("setup on the files of {} needs what the start's did not, such as {}", context.task.name(),
                    request));
    remote::ask_for_input();
    tcflush(STDIN_FILENO, TCIFLUSH);  // what was typed earlier is no answer
    best_effort(write_all(
        STDERR_FILENO, fmt::format("berm: let its setup send any download request to {} from now on? [y/N] ", preset)));
    const auto keys = loop.watch(STDIN_FILENO, POLLIN, [&] {
        const auto line = lower_case(trim(read_some(STDIN_FILENO).value_or("")));
        best_effort(approvals.answer(
            {.id = *id, .choice = line == "y" || line == "yes" ? protocol::Choice::for_task : protocol::Choice::no}));
    });
    while (!choice) loop.turn();
    return choice != protocol::Choice::no;
}

}  // namespace berm
