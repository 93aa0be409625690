#pragma once

// Both ends of a helper: a program of berm's that reads hostile bytes in confinement, and gives back checked values.

#include <span>

#include "base/process.hpp"
#include "protocol/link.hpp"

namespace berm {

// A helper starts with no variables, and with no descriptor but its stream and those that it is passed. It is killed
// with this object.
class HelperProcess {
public:
    // The first of `passed` becomes the helper's standard output, and the rest its descriptors from 3 on.
    static Result<std::pair<HelperProcess, Fd>> start(const std::string& name, const std::vector<int>& passed);

    HelperProcess(HelperProcess&& other) noexcept
        : pid_(std::exchange(other.pid_, 0)), handle_(std::move(other.handle_)), is_owned_(other.is_owned_) {}
    HelperProcess& operator=(HelperProcess&&) = delete;
    HelperProcess(const HelperProcess&) = delete;
    HelperProcess& operator=(const HelperProcess&) = delete;
    ~HelperProcess();

    void kill() const;
    // After a fork, leaves the helper to the child. This object then only reaps the helper.
    void disown() { is_owned_ = false; }

private:
    HelperProcess(pid_t pid, Fd handle) : pid_(pid), handle_(std::move(handle)) {}

    pid_t pid_;
    Fd handle_;
    bool is_owned_ = true;
};

// The code of the error for a helper that died, hung or broke the protocol. It says nothing of the helper's input.
constexpr int helper_failed = -7;

// berm's end of a helper. No answer is an error, so input that was never examined cannot pass as sound.
template <class HelperLink>
struct Helper {
    std::string name;
    HelperProcess process;
    HelperLink link;
    Duration patience;  // for each message

    static Result<Helper> start(const std::string& name, Duration patience, const std::vector<int>& passed = {}) {
        auto started = TRY(HelperProcess::start(name, passed));
        return Helper{name, std::move(started.first), HelperLink(std::move(started.second)), patience};
    }
    [[nodiscard]] Failure broken(std::string_view why) const {
        return Failure(Error{fmt::format("{} failed: {}", name, why), helper_failed});
    }
    [[nodiscard]] Failure lost() const {
        return broken(fmt::format("it ended without an answer. If that repeats, `ldd {}` may show a library to install",
                                  find_own_program(name).value_or(Path(name))));
    }
    Result<> send(const typename HelperLink::Sent& message) const {
        link.send(message);
        const auto flushed = link.flush(patience);

        return flushed ? flushed : broken(flushed.error().message);
    }
    // The helper's Failed becomes the error.
    [[nodiscard]] Result<typename HelperLink::Received> receive() const {
        auto message = link.receive(patience);
        if (const auto* hello = message ? std::get_if<protocol::Hello>(&*message) : nullptr) {
            if (hello->speaks != protocol::version) return broken("it is of another release. Install berm again");
            message = link.receive(patience);
        }
        if (!message && message.error().code != EPIPE) return broken(message.error().message);
        if (!message) return lost();
        if (std::holds_alternative<protocol::Failed>(*message)) return protocol::unexpected(*message);
        return message;
    }
    template <class Answer>
    Result<Answer> expect() const {
        auto message = TRY(receive());
        if (auto* answer = std::get_if<Answer>(&message)) return std::move(*answer);
        return broken("it answered out of turn");
    }
    template <class Answer>
    Result<Answer> ask(const typename HelperLink::Sent& request) const {
        TRY(send(request));
        return expect<Answer>();
    }
};

// The stream of a helper that berm started. A helper started any other way prints a hint and exits.
Fd take_helpers_stream(std::span<char*> arguments, int passed);

// The whole of a helper's `main`. `serve` must confine the process before it parses anything.
template <class OwnLink>
[[noreturn]] void run_helper(std::span<char*> arguments, Result<> (*serve)(const OwnLink&), int passed = 0) {
    const OwnLink berm(take_helpers_stream(arguments, passed));
    berm.send(protocol::Hello{});
    const auto outcome = serve(berm);
    if (!outcome) berm.send(protocol::Failed{outcome.error().message});
    best_effort(berm.flush(protocol::for_ever));
    std::_Exit(outcome ? 0 : 1);  // threads may still be running
}

}  // namespace berm
