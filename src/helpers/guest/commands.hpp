#pragma once

// Applies the command rules to each exec. A question goes to the host, and only its own caller waits.

#include <linux/seccomp.h>

#include <map>
#include <set>

#include "command_rules/judge.hpp"
#include "helpers/guest/tracer.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

class Commands {
public:
    Commands(Loop& loop, protocol::HostLink& host, Tracer& tracer, const protocol::Configure& settings)
        : loop_(loop),
          host_(host),
          tracer_(tracer),
          judge_(settings.commands),
          has_user_namespaces_(settings.user_namespaces) {}

    // `typed` is the command that the user gave for the caller's session. A traced caller has no listener.
    void consider(const Fd& listener, const seccomp_notif& request, const Strings& typed);
    void take_answer(const protocol::CommandAnswer& given);
    [[nodiscard]] const CommandRules& rules() const { return judge_.rules(); }

private:
    struct Call {
        const Fd* listener = nullptr;
        seccomp_notif request{};
        Exec exec;
        bool is_typed = false;

        [[nodiscard]] pid_t caller() const { return static_cast<pid_t>(request.pid); }
    };
    struct Ending {
        Fd process;
        Loop::Watch watch;
    };
    struct Waiting {
        Call call;
        Fd listener;
        Ruling ruling;
        Ending ending;
        Loop::Watch signals;
    };
    // `npm publish` is started again by its interpreter, and npx starts what it was given. So an approval lasts as long
    // as its process, and holds for that process's descendants.
    struct Approved {
        std::set<std::string> topics;
        Ending ending;
    };

    void answer(const Fd& listener, const seccomp_notif& request, int error);
    void decide(Call call);
    void ask(Call call, Ruling ruling);
    void look_for_signals(std::uint32_t question);
    void remember_refusal(const Call& call);
    void refuse_call(const Call& call, const std::string& why, const std::string& instead);
    // Writes a line to the caller's standard error first.
    void tell_and_answer(const Call& call, const std::string& text, int error);
    [[nodiscard]] bool is_approved(pid_t caller, const std::string& topic) const;
    void approve(pid_t caller, const Strings& topics);
    Ending on_end_of(pid_t caller, std::function<void()> callback);

    Loop& loop_;
    protocol::HostLink& host_;
    Tracer& tracer_;
    Judge judge_;
    bool has_user_namespaces_;
    std::map<std::uint32_t, Waiting> waiting_;
    std::uint32_t last_question_ = 0;
    std::map<pid_t, Approved> approved_;
    // A search of PATH goes on after a refusal, and must not be told or asked about twice.
    std::map<pid_t, std::pair<std::string, Clock::time_point>> just_refused_;
};

}  // namespace berm::guest
