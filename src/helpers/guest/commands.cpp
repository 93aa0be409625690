#include "helpers/guest/commands.hpp"

#include <poll.h>
#include <csignal>

#include "base/process.hpp"
#include "command_rules/browsers.hpp"
#include "command_rules/skipped_hooks.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/notifications.hpp"
#include "helpers/guest/push_destinations.hpp"

namespace berm::guest {
namespace {

constexpr std::size_t most_waiting = 64;
constexpr std::size_t most_remembered = 256;
constexpr auto path_search_time = std::chrono::seconds(5);
constexpr Duration signal_patience{200};

// The typed words, or the end of them: `timeout 60 git push` is the user's push too. One last word alone may be
// a shell's script or an agent's prompt.
bool is_typed(const Exec& exec, const Strings& typed) {
    const auto& words = exec.arguments;
    return words.size() >= std::min<std::size_t>(typed.size(), 2) && words.size() <= typed.size() &&
           std::equal(words.rbegin(), words.rend(), typed.rbegin());
}

}  // namespace

void Commands::consider(const Fd& listener, const seccomp_notif& request, const Strings& typed) {
    auto exec = exec_of(request, words_of(request));
    if (!exec && exec.error().code != EPERM) return answer(listener, request, exec.error().code);
    if (!exec) {
        return refuse_call({&listener, request, {.path = "unknown"}}, "the program that starts it cannot be read",
                           "Make that program's file readable");
    }
    if (!*exec) return answer(listener, request, 0);
    Call call{&listener, request, std::move(**exec)};
    call.is_typed = is_typed(call.exec, typed);
    if (const auto refused = just_refused_.find(call.caller()); refused != just_refused_.end()) {
        const auto& [command, until] = refused->second;
        if (Clock::now() < until && command == call.exec.str()) return answer(listener, request, EPERM);
    }
    decide(std::move(call));
}

void Commands::answer(const Fd& listener, const seccomp_notif& request, int error) {
    if (listener) return respond(listener, request, error);
    tracer_.answer(static_cast<pid_t>(request.pid), error);
}

void Commands::decide(Call call) {
    Strings granted;
    auto ruling = judge_.judge(call.exec, [&](const std::string& topic) {
        if (call.is_typed) granted.push_back(topic);
        return call.is_typed || is_approved(call.caller(), topic);
    });
    if (ruling.answer == Answer::never) return refuse_call(call, ruling.why(), ruling.instead());
    if (ruling.answer == Answer::ask) return ask(std::move(call), std::move(ruling));
    if (skips_git_hooks(call.exec, rules())) host_.send(protocol::HooksSkipped{call.exec.str().substr(0, 200)});
    append(granted, ruling.covers);
    approve(call.caller(), granted);
    if (has_user_namespaces_ || !needs_user_namespaces(call.exec)) return answer(*call.listener, call.request, 0);
    // Only advice: a program may turn its sandbox off in ways that its words do not show.
    const auto program = call.exec.path.name();
    host_.send(protocol::BrowserStarted{program});
    tell_and_answer(call, advice_for_browser(program), 0);
}

void Commands::ask(Call call, Ruling ruling) {
    auto listener = *call.listener ? duplicate(call.listener->get()) : Result<Fd>(Fd());
    if (!listener || waiting_.size() >= most_waiting)
        return refuse_call(call, ruling.why() + ", and too many questions are waiting", ruling.instead());
    const auto id = ++last_question_;
    host_.send(protocol::CommandWaits{id, call.exec.str(), ruling.why(), ruling.pattern,
                                      push_destinations(call.exec, rules().programs)});
    auto ending = on_end_of(call.caller(), [this, id] {
        host_.send(protocol::CommandGone{id});
        waiting_.erase(id);
    });
    waiting_[id] = {std::move(call), std::move(*listener), std::move(ruling), std::move(ending),
                    loop_.after(signal_patience, [this, id] { look_for_signals(id); })};
}

// Only a signal that kills ends the kernel's wait, and a shell's child may still have the shell's handler for Ctrl-C.
void Commands::look_for_signals(std::uint32_t question) {
    auto& waiting = waiting_.at(question);
    waiting.signals->due = Clock::now() + signal_patience;
    if (!is_told_to_end(waiting.call.caller())) return;
    remember_refusal(waiting.call);
    answer(waiting.listener, waiting.call.request, EINTR);
    host_.send(protocol::CommandGone{question});
    waiting_.erase(question);
}

void Commands::remember_refusal(const Call& call) {
    if (just_refused_.size() >= most_remembered) just_refused_.clear();
    just_refused_[call.caller()] = {call.exec.str(), Clock::now() + path_search_time};
}

void Commands::take_answer(const protocol::CommandAnswer& given) {
    auto found = waiting_.extract(given.id);
    if (!found) return;
    auto& [call, listener, ruling, ending, signals] = found.mapped();
    call.listener = &listener;
    if (!given.refusal.empty())
        return refuse_call(call, fmt::format("{}, and {}", ruling.why(), given.refusal), ruling.instead());
    approve(call.caller(), ruling.topics);
    // Another rule may have a question of its own.
    if (is_approved(call.caller(), ruling.topics.front())) return decide(std::move(call));
    answer(listener, call.request, EPERM);
}

void Commands::refuse_call(const Call& call, const std::string& why, const std::string& instead) {
    const auto command = call.exec.str();
    remember_refusal(call);
    host_.send(protocol::CommandRefused{command, why});
    const auto brief = command.size() > 200 ? command.substr(0, 200) + "..." : command;
    tell_and_answer(call, fmt::format("refused `{}`: {}. {}", brief, why, instead), EPERM);
}

void Commands::tell_and_answer(const Call& call, const std::string& text, int error) {
    const auto line = "berm: " + inert(text) + "\n";
    if (!*call.listener) return tracer_.answer(call.caller(), error, line);
    // The caller's errors may go to a full pipe, which only this process empties.
    auto teller = Child::fork([&] {
        close_all_except({call.listener->get()});
        const auto errors = errors_of(call.caller());
        if (errors && wait_for(errors.get(), POLLOUT, 2000)) best_effort(write_all(errors.get(), line));
        respond(*call.listener, call.request, error);
        return 0;
    });
    if (!teller) return respond(*call.listener, call.request, error);
    teller->release();
}

bool Commands::is_approved(pid_t caller, const std::string& topic) const {
    if (approved_.empty()) return false;
    for (auto process = process_of(caller); process > 1; process = parent_of(process)) {
        if (const auto found = approved_.find(process);
            found != approved_.end() && found->second.topics.contains(topic))
            return true;
    }
    return false;
}

void Commands::approve(pid_t caller, const Strings& topics) {
    if (topics.empty()) return;
    const auto process = process_of(caller);
    auto& approved = approved_[process];
    approved.topics.insert(topics.begin(), topics.end());
    approved.ending = on_end_of(caller, [this, process] { approved_.erase(process); });
}

Commands::Ending Commands::on_end_of(pid_t caller, std::function<void()> callback) {
    Ending ending{handle_of(caller)};
    if (ending.process) {
        ending.watch = loop_.watch(ending.process.get(), POLLIN, std::move(callback));
        return ending;
    }
    // The process is gone already, or the kernel has no pidfd, so a timer looks for it.
    ending.watch = loop_.after({}, {});
    ending.watch->callback = [process = process_of(caller), timer = ending.watch.get(), ended = std::move(callback)] {
        if (process == 0 || kill(process, 0) != 0) return ended();
        timer->due = Clock::now() + signal_patience;
    };
    return ending;
}

}  // namespace berm::guest
