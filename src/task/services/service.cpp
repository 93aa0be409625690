#include "task/services/service.hpp"

#include <csignal>

#include "task/store/output_log.hpp"

namespace berm::services {

using namespace protocol;

namespace {

// How long a service may work without listening before it is taken to have started all the same.
constexpr Duration longest_start_of_server = std::chrono::minutes(1);
constexpr Duration longest_start_of_others = std::chrono::seconds(5);
constexpr std::uint32_t most_restarts_in_a_row = 6;
// As in Docker, a run of this length ends the row.
constexpr Duration good_run = std::chrono::seconds(10);

void keep_end_of(std::string& kept, std::string_view more) {
    constexpr std::size_t most_kept = 32768;
    kept += more;
    kept.erase(0, kept.size() - std::min(kept.size(), most_kept));
}

}  // namespace

Service::Service(Loop& loop, const Provided& provided, Plan plan, std::unique_ptr<Sandbox> sandbox, Hooks hooks)
    : loop_(loop),
      provided_(provided),
      plan_(std::move(plan)),
      check_(check_of(provided)),
      sandbox_(std::move(sandbox)),
      hooks_(std::move(hooks)) {
    sandbox_->guest().serve(loop_, [this](FromGuest& message) { return handle(message); });
    sandbox_->guest().on_close([this](const Error& error) {
        // Later, since the link may close in the middle of another's message.
        next_step_ = loop_.after({}, [this, error] {
            command_.reset();
            hooks_.on_loss();
            if (stage_ != Stage::completed) give_up("lost its sandbox: " + sandbox_->explain_loss(error));
        });
    });
}

Service::~Service() {
    sandbox_->guest().on_close({});
}

// No command is the guest's main one, so the guest outlives each, and can start it again.
SessionId Service::spawn(const Strings& command) {
    const SessionId session{++sessions_};
    sandbox_->guest().send(Spawn{
        session, command, plan_.environment, plan_.directory.str(), {Wire::nothing, Wire::pipe, Wire::with_output}});
    return session;
}

void Service::run() {
    command_ = spawn(plan_.command);
    stage_ = Stage::starting;
    began_ = Clock::now();
    const bool is_server = declares_ports(provided_);
    next_step_ = loop_.after(is_server ? longest_start_of_server : longest_start_of_others, [this] { note_open(); });
    // A server is not checked before it listens: pg_isready would be content with the one that only sets things up.
    if (!is_server && !check_.command.empty()) note_open();
}

void Service::note_open() {
    if (stage_ != Stage::starting || is_stopping_) return;
    stage_ = check_.command.empty() || reports_setbacks_ ? Stage::ready : Stage::checking;
    failed_checks_ = 0;
    next_step_.reset();
    if (stage_ == Stage::checking) start_check();
}

void Service::start_check() {
    check_output_.clear();
    checker_ = spawn(check_.command);
    next_step_ = loop_.after(check_.timeout, [this, session = *checker_] {
        check_output_ = "it took over " + describe(check_.timeout);
        sandbox_->guest().send(Signal{session, SIGKILL});
    });
}

// Checks come sooner than their interval at first, and a service gets as long as it would under Docker.
void Service::take_check(int status) {
    checker_.reset();
    next_step_.reset();
    const auto waited = std::chrono::ceil<Duration>(Clock::now() - began_);
    // No wait brings a program that the image lacks.
    const bool is_hopeless =
        status == exit_status::not_found || waited >= check_.start_period + check_.interval * check_.retries;
    if (status == 0) {
        stage_ = Stage::ready;
    } else if (++failed_checks_ >= check_.retries && is_hopeless) {
        const auto said = as_plain_text(last_lines(check_output_));
        give_up(fmt::format("is not healthy after {}: `{}` ended with status {}{}", describe(waited),
                            shell_words(check_.command), status, said.empty() ? "" : " (" + said + ")"));
    } else {
        const auto pause = std::min<Duration>({Duration(20) * failed_checks_, check_.interval, Duration(1000)});
        next_step_ = loop_.after(pause, [this] { start_check(); });
    }
}

void Service::take_exit(int status) {
    command_.reset();
    checker_.reset();
    next_step_.reset();
    // As in a container, all else ends with the command.
    sandbox_->guest().send(Stop{SIGKILL});
    if (is_stopping_) return;
    if (Clock::now() - began_ > good_run) restarts_ = 0;
    if (status == 0) {
        stage_ = Stage::completed;
    } else if (spec().restarts && restarts_ < most_restarts_in_a_row) {
        if (reports_setbacks_)
            hooks_.on_setback(
                fmt::format("the service {} ended with status {}, and was started again", spec().name, status));
        stage_ = Stage::starting;
        next_step_ = loop_.after(Duration(100U << restarts_++), [this] { run(); });
    } else {
        give_up(fmt::format("ended with status {}", status));
    }
}

void Service::give_up(const std::string& problem) {
    if (stage_ == Stage::failed || is_stopping_) return;
    stage_ = Stage::failed;
    problem_ = fmt::format("the service {} {}{}", spec().name, problem,
                           wanted_network_ ? " (it looked a host up, but a service has no network)" : "");
    if (reports_setbacks_) hooks_.on_setback(problem_);
}

void Service::ask_to_stop() {
    if (std::exchange(is_stopping_, true)) return;
    checker_.reset();
    if (!sandbox_->guest().closed()) next_step_.reset();
    if (command_) sandbox_->guest().send(Signal{*command_, static_cast<std::uint8_t>(stop_signal_of(provided_))});
}

void Service::ask_for_reads() {
    if (plan_.company.watched_folder.empty()) return;
    ask_to_stop();
    reads_.reset();
    sandbox_->guest().send(Stop{SIGKILL});
}

void Service::take_output(const Data& data) {
    sandbox_->guest().send(Credit{data.stream, static_cast<std::uint32_t>(data.bytes.size())});
    if (session_of(data.stream) == checker_) keep_end_of(check_output_, data.bytes);
    if (session_of(data.stream) != command_) return;
    keep_end_of(recent_, data.bytes);
    hooks_.on_output(data.bytes);
}

Result<> Service::handle(FromGuest& message) {
    const auto& guest = sandbox_->guest();
    if (const auto* listening = std::get_if<Listening>(&message);
        listening != nullptr && listening->is_open && command_)
        note_open();
    if (TRY(hooks_.about_peers(message)) || TRY(sandbox_->handle(message))) return {};
    // A service has no other network.
    std::visit(Cases{[&](const Lookup& lookup) {
                         wanted_network_ =
                             wanted_network_ || (contains(lookup.name, '.') && !lookup.name.ends_with(".arpa"));
                         guest.send(Route{lookup.name});
                     },
                     [&](const Connect& request) { guest.send(End{request.stream, true}); },
                     [&](const Data& data) { take_output(data); }, [&](const FilesRead& read) { reads_ = read.paths; },
                     [&](const Exited& exited) {
                         if (exited.session == command_) take_exit(exited.status);
                         if (exited.session == checker_) take_check(exited.status);
                     },
                     [](const auto& /*other*/) {}},
               message);
    return {};
}

}  // namespace berm::services
