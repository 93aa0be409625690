#include "task/supervisor/task_commands.hpp"

#include "protocol/guest_messages.hpp"

namespace berm {

using namespace protocol;

bool TaskCommands::handle(GuestLink& guest, const FromGuest& message) {
    if (const auto* refused = std::get_if<CommandRefused>(&message)) {
        decisions_.note({"`" + refused->command.substr(0, 390) + "`", false, refused->why});
    } else if (const auto* waits = std::get_if<CommandWaits>(&message)) {
        ask(guest, *waits);
    } else if (const auto* gone = std::get_if<CommandGone>(&message)) {
        if (const auto question = questions_.extract(gone->id)) approvals_.withdraw(question.mapped());
    } else {
        return false;
    }
    return true;
}

void TaskCommands::ask(GuestLink& guest, const CommandWaits& command) {
    const auto id = approvals_.ask({.subject = command.command,
                                    .why = command.why,
                                    .once = "once",
                                    .scope = fmt::format("any `{}`", command.pattern)},
                                   [this, &guest, number = command.id](Choice /*choice*/, const std::string& refusal) {
                                       questions_.erase(number);
                                       guest.send(CommandAnswer{number, refusal});
                                   });
    if (id) questions_[command.id] = *id;
}

}  // namespace berm
