#include "laptop/terminal.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;

constexpr auto laptop_input = stream_of(SessionId::main, Lane::input);

// The rig must know this at once, since the link may be lost before the command reads.
bool is_input_null() {
    FileStatus input{};
    const auto null = status_of("/dev/null");
    return null && fstat(STDIN_FILENO, &input) == 0 && S_ISCHR(input.st_mode) && input.st_rdev == null->st_rdev;
}

}  // namespace

Terminal::Terminal(Loop& loop, RigLink link, Streams& streams)
    : loop_(loop), link_(std::move(link)), streams_(streams), wiring_(cli::wiring_of_output()) {
    if (isatty(STDIN_FILENO) != 0) wiring_.input = Wire::terminal;
    if (is_input_null()) wiring_.input = Wire::nothing;
    if (wiring_.errors == Wire::terminal) screen_ = STDERR_FILENO;
    if (wiring_.output == Wire::terminal) screen_ = STDOUT_FILENO;
}

Result<> Terminal::open(bool runs_sandboxes) {
    OpenTerminal request{wiring_, {}, runs_sandboxes};
    for (const auto* name : {"TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR"}) {
        if (const auto value = environment_variable(name); !value.empty())
            request.variables.push_back(fmt::format("{}={}", name, value));
    }
    link_.send(request);
    // Only the lanes that were asked for are open, so nothing reaches a terminal unfiltered.
    const auto show = [&](Lane lane, int descriptor, const Streams::Filter& filter) -> Result<> {
        streams_.receive_into(stream_of(SessionId::main, lane), TRY(duplicate(descriptor)), filter);
        return {};
    };
    if (wiring_.output == Wire::pipe) TRY(show(Lane::output, STDOUT_FILENO, {}));
    if (wiring_.errors == Wire::pipe) TRY(show(Lane::errors, STDERR_FILENO, {}));
    if (screen_ >= 0) TRY(show(Lane::terminal, screen_, [this](std::string_view bytes) { return for_screen(bytes); }));
    return {};
}

std::string Terminal::for_screen(std::string_view bytes) {
    auto shown = filter_.pass(bytes);
    // Unless it is raw, our terminal adds the carriage returns that the rig's has added already.
    for (std::size_t at = 0; !raw_ && (at = shown.find("\r\n", at)) != std::string::npos;) shown.erase(at++, 1);
    return overlay_ != nullptr ? overlay_->pass_output(std::move(shown)) : shown;
}

void Terminal::show_overlay() {
    if (overlay_ != nullptr) overlay_->look(raw_.has_value(), !streams_.has_unwritten());
}

void Terminal::type(std::string keys) const {
    if (!keys.empty()) link_.send(Data{laptop_input, std::move(keys)});
}

Result<> Terminal::pass_input() {
    if (wiring_.input == Wire::nothing || std::exchange(passes_input_, true)) return {};
    streams_.send_from(laptop_input, TRY(duplicate(STDIN_FILENO)), [this](std::string_view keys) {
        return overlay_ != nullptr && raw_ ? overlay_->pass_keys(keys) : std::string(keys);
    });
    look();
    return {};
}

// A shell's `fg` sends no signal to a job that is already running, so this looks again until it may read.
void Terminal::look() {
    if (const auto size = cli::window_size()) link_.send(Resize{{}, *size});
    if (!passes_input_) return;
    const bool is_ours = cli::may_read_input();
    streams_.set_paused(laptop_input, !is_ours);
    next_look_ = is_ours ? nullptr : loop_.after(Duration(200), [this] { look(); });
    if (is_ours && wiring_.is_interactive() && !raw_) raw_.emplace();
}

void Terminal::suspend() {
    lend();
    cli::suspend_self();
    look();
    link_.send(Interrupt{Interrupt::Kind::resume});
}

void Terminal::lend() {
    if (overlay_ != nullptr) overlay_->withdraw();
    streams_.set_paused(laptop_input, true);
    next_look_.reset();
    raw_.reset();
}

void Terminal::close() {
    if (overlay_ != nullptr) overlay_->withdraw();
    if (screen_ >= 0) best_effort(write_all(std::exchange(screen_, -1), filter_.restoration()));
    passes_input_ = false;
    lend();
}

void Terminal::tell(std::string_view text) const {
    say(text);
    if (raw_ && wiring_.errors == Wire::terminal) best_effort(write_all(STDERR_FILENO, "\r"));
}

}  // namespace berm::laptop
