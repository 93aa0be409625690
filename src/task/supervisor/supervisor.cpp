#include "task/supervisor/supervisor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "base/tree.hpp"
#include "boundary/kernel/systemd_scope.hpp"
#include "command_rules/browsers.hpp"
#include "layers/setup_layer.hpp"
#include "planner/decoys.hpp"
#include "remote/owner.hpp"
#include "remote/port_sockets.hpp"
#include "task/result/outcome.hpp"
#include "task/result/removal.hpp"
#include "task/result/summary.hpp"
#include "task/result/task_files.hpp"
#include "task/services/services.hpp"
#include "task/store/spending.hpp"
#include "task/supervisor/clients.hpp"
#include "task/supervisor/idleness.hpp"
#include "task/supervisor/round_watch.hpp"
#include "task/supervisor/task_network.hpp"
#include "task/tools/after_taking.hpp"

namespace berm {
namespace {

using namespace protocol;

// Between the signal that asks a task to end and the kill.
constexpr Duration grace = std::chrono::seconds(3);
constexpr std::size_t most_limit_notices = 20;

// The host's side of the command rules: it logs the guest's refusals, and puts its questions to the user.
class TaskCommands {
public:
    TaskCommands(const Task& task, Approvals& approvals, const TaskNetwork& network)
        : approvals_(approvals), network_(network), decisions_(task.folder, task.name(), EventKind::command) {}

    // False if the guest's message is not about a command.
    bool handle(GuestLink& guest, const FromGuest& message) {
        if (const auto* refused = std::get_if<CommandRefused>(&message)) {
            decisions_.note({"`" + refused->command.substr(0, 390) + "`", false, refused->why});
        } else if (const auto* skipped = std::get_if<HooksSkipped>(&message)) {
            decisions_.note({tools::skipped_hooks_mark + skipped->command, true});
        } else if (const auto* waits = std::get_if<CommandWaits>(&message)) {
            ask(guest, *waits);
        } else if (const auto* gone = std::get_if<CommandGone>(&message)) {
            if (const auto question = questions_.extract(gone->id)) approvals_.withdraw(question.mapped());
        } else if (const auto* browser = std::get_if<BrowserStarted>(&message)) {
            if (is_browser(browser->program)) decisions_.add_notice(advice_for_browser(Path(browser->program).name()));
        } else {
            return false;
        }
        return true;
    }

    [[nodiscard]] Strings notices(bool resumable) const { return decisions_.notices(resumable); }

private:
    void ask(GuestLink& guest, const CommandWaits& command) {
        if (auto obstacle = network_.obstacle_to_push(command.destinations); !obstacle.empty())
            return guest.send(CommandAnswer{command.id, std::move(obstacle)});
        constexpr const char* advice_on_push =
            "a push had a way out, but a command rule asks first. For an unattended push, put `without = [\"push\"]` "
            "under [commands] in your settings";
        const bool is_push = !command.destinations.empty();
        const auto id =
            approvals_.ask({.subject = command.command,
                            .why = command.why,
                            .once = "once",
                            .scope = fmt::format("any `{}`", command.pattern)},
                           [this, &guest, number = command.id, is_push](Choice /*choice*/, const std::string& refusal) {
                               if (is_push && refusal.starts_with("nobody")) decisions_.add_notice(advice_on_push);
                               questions_.erase(number);
                               guest.send(CommandAnswer{number, refusal});
                           });
        if (id) questions_[command.id] = *id;
    }

    Approvals& approvals_;
    const TaskNetwork& network_;
    Decisions decisions_;
    std::map<std::uint32_t, std::string> questions_;  // by the guest's number
};

class Supervisor {
public:
    Supervisor(Supervision& supervision, Fd first_client)
        : job_(supervision),
          task_(supervision.task),
          record_(task_.record),
          clients_(loop_, supervision, std::move(first_client), requests()),
          approvals_(loop_, task_, job_.plan.asking, [this] { show_questions(); }),
          ports_(!remote::owning_laptop(job_.plan.data).empty(), [this] { show_questions(); }),
          network_(loop_, task_, job_.plan, job_.gateway, approvals_, ports_,
                   [this](const std::string& text) { clients_.notify(text); }),
          commands_(task_, approvals_, network_),
          services_(loop_, job_,
                    {[this](const confine::LimitBreach& breach) { note_breach(breach); },
                     [this](const std::string& text) { clients_.notify(text); }}),
          notifier_(job_.plan.asking, task_.name()) {}

    void run() {
        if (auto started = start(); !started) {
            sandbox_.reset();
            const bool had_volumes = has_export(job_.purpose) && record_.sandbox_number > 1;
            best_effort(services_.finish(had_volumes ? services::Volumes::kept : services::Volumes::dropped));
            job_.gateway.end();
            if (has_export(job_.purpose)) best_effort(keep_conversation(job_.project, task_));
            best_effort(job_.tier.discard(job_.state));
            const bool is_alone = job_.purpose == Purpose::work || job_.purpose == Purpose::login;
            if (is_alone && record_.sandbox_number == 1) best_effort(remove_task(job_.project, task_));
            task_.folder.unlock();
            return tell_of_failure(started.error());
        }
        serve();
        const Presence presence{clients_.is_watched(), idleness_.time_since_key(Clock::now())};
        const auto finished = conclude();
        task_.folder.unlock();
        // A loop tells of its own end, and whoever stopped a task knows.
        if (job_.purpose == Purpose::work && !finished.stopped)
            notifier_.tell_end("it " + describe_ending(record_), presence);
        clients_.dismiss(finished);
    }

private:
    // A change to the project can break a service, so for setup and a clean room that is a result like any other.
    void tell_of_failure(const Error& error) {
        if (error.code != services::service_failed) return clients_.dismiss(Failed{error.message});
        if (!has_export(job_.purpose)) {
            clients_.dismiss(Data{stream_of(SessionId::main, Lane::output), error.message + "\n"});
            return clients_.dismiss(Finished{exit_status::berm_failed, {services::kept_from_running}});
        }
        // There will be no summary, and a notice may name the cause, such as a variable that is empty.
        const bool was_told = job_.wiring.is_interactive() || job_.attachment == Attachment::detached;
        for (const auto& notice : was_told ? Strings{} : record_.notices) clients_.tell_starter(notice);
        const auto lines = split(error.message, '\n');
        for (const auto line : std::span(lines).first(lines.size() - 1)) clients_.tell_starter(std::string(line));
        clients_.dismiss(Failed{std::string(lines.back())});
    }

    Clients::Requests requests() {
        return {.stop = [this](int signal) { end(Ending::stopped, signal); },
                .change_network = [this](const ChangeNetwork& request) { return network_.change(request); },
                .reply = [this](const Reply& reply) { return take_reply(reply); },
                .inspect = [this] { return status(); },
                .note_input = [this](std::string_view bytes) { idleness_.note_input(bytes, Clock::now()); }};
    }

    Result<std::string> take_reply(const Reply& reply) {
        const auto offered = ports_.close_offer(reply.id);
        return offered ? network_.settle_offer(*offered, reply.choice) : approvals_.answer(reply);
    }

    [[nodiscard]] Status status() const {
        return {approvals_.waiting(),
                services_.use_beside(sandbox_->resource_use()),
                {idleness_.is_idle(), ports_.served(), ports_.missed_on_host()}};
    }

    void show_questions() {
        auto questions = approvals_.waiting();
        append(questions, ports_.offers());
        clients_.show_questions(std::move(questions));
    }

    // An agent with a prompt is silent while its model thinks, and waits for nobody. So it is never idle.
    [[nodiscard]] Loop::Watch watch_for_idleness() {
        const bool has_prompt = record_.agent && record_.agent->prompt && record_.command == record_.agent->words();
        if (job_.purpose != Purpose::work || has_prompt) return nullptr;
        return loop_.after(Idleness::time_between_looks, [this] {
            const auto cpu_time = [this] { return Duration(sandbox_->resource_use().cpu_milliseconds); };
            const bool is_news = idleness_.look(Clock::now(), cpu_time, clients_.is_watched());
            if (is_news && job_.plan.asking.is_conversation && approvals_.waiting().empty()) notifier_.tell_idle();
            next_look_->due = Clock::now() + Idleness::time_between_looks;
        });
    }

    Result<> start() {
        signals_ =
            TRY(loop_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int /*signal*/) { end(Ending::stopped, SIGTERM); }));

        TRY(network_.prepare());
        const auto keep_waiting = [this](const std::string& news) -> Result<> {
            loop_.turn_while([] { return true; }, {});
            if (clients_.tell_starter(news) == Clients::Owner::accounted_for && record_.ending == Ending::none)
                return {};
            return fail("{} was stopped before its sandbox had started", task_.name());
        };
        const Starter starter{job_.settings, job_.gateway.socket(), keep_waiting};
        TRY(services_.start(starter));
        sandbox_ = TRY(start_and_pin(starter));
        TRY(services_.await_ready(starter));
        TRY(clients_.listen());
        record_.features = sandbox_->features();
        append(record_.features, services_.features());
        append(record_.notices, sandbox_->notices());
        record_.sandbox_started = time_now();
        if (!has_export(job_.purpose)) return {};
        // From here on, whatever happens, the next command finds the sandbox and brings its work back.
        TRY(task_.save());
        job_.layer_lease.close();
        return {};
    }

    // git writes the refs while the sandbox starts. It is never cut short, since it would leave their locks.
    Result<std::unique_ptr<Sandbox>> start_and_pin(const Starter& starter) {
        if (job_.pins.empty()) return job_.tier.start(job_.plan, job_.state, starter);
        const auto& git = job_.project.repository.git;
        auto pinning = TRY(git.start({"update-ref", "--stdin"}, job_.pins));
        auto sandbox = job_.tier.start(job_.plan, job_.state, starter);
        TRY(git.finish(pinning, "update-ref"));
        return sandbox;
    }

    void serve() {
        auto& guest = sandbox_->guest();
        const auto& plan = job_.plan;
        network_.connect_to(*sandbox_);
        services_.attach(*sandbox_);
        clients_.start_main_command(guest);
        if (has_export(job_.purpose)) {
            task_.folder.log(EventKind::task, fmt::format("started in a {} sandbox", record_.isolation));
            task_.folder.log(EventKind::command, shell_words(plan.command));
        }
        raise_descriptor_limit();
        // An agent will need the gateway, which is ready before the agent has loaded.
        if (record_.agent && !plan.gateway.secrets.empty()) network_.start_gateway();

        guest.serve(loop_, [&](FromGuest& message) -> Result<> {
            if (const auto* data = std::get_if<Data>(&message);
                data != nullptr && session_of(data->stream) == SessionId::main)
                idleness_.note_work(Clock::now());
            if (auto* read = std::get_if<FilesRead>(&message)) {
                files_read_ = std::move(read->paths);
                return {};
            }
            return TRY(services_.handle(message)) || TRY(sandbox_->handle(message)) || TRY(network_.handle(message)) ||
                           commands_.handle(guest, message) || note_decoy(message)
                       ? Result<>{}
                       : clients_.handle(message);
        });
        sandbox_->watch_limits(loop_, [this](const confine::LimitBreach& breach) { note_breach(breach); });
        auto deadline = plan.limits.timeout
                            ? loop_.after(services_.left_of(*plan.limits.timeout), [this] { time_out(); })
                            : nullptr;
        next_look_ = watch_for_idleness();
        std::optional<RoundWatch> round;
        if (job_.purpose == Purpose::round) {
            round.emplace(
                loop_, task_.folder.path(), plan.limits.round_timeout,
                RoundWatch::Endings{[this] { time_round_out(); }, [this] { end(Ending::over_limit, SIGTERM); }});
        }
        while (!clients_.main_status() && !guest.closed() && !killed_) {
            loop_.turn();
            if (clients_.sweep() == Clients::Owner::vanished) end(Ending::interrupted, SIGKILL);
        }
        if (!clients_.main_status() && guest.closed()) {
            record_.notices.push_back("the sandbox ended before its command did: " +
                                      sandbox_->explain_loss(*guest.closed()));
            end(Ending::interrupted, SIGKILL);
        }
        services_.detach();
        sandbox_->stop_watching_limits();
        deadline.reset();
        round.reset();
        next_look_.reset();
        approvals_.withdraw_all();
        clients_.stop_serving();
        sandbox_->hang_up(clients_.main_status().has_value());
        append(record_.notices, commands_.notices(!record_.throwaway));
        // Nobody should be told how to open the way for a thief.
        const bool with_remedies = has_export(job_.purpose) && opened_decoys_.empty();
        append(record_.notices, network_.finish(clients_.main_status().has_value(), with_remedies));
        if (auto theft = accusation(network_.refused_hosts())) record_.notices.push_back(std::move(*theft));
        if (const auto finished = sandbox_->finish(); !finished) {
            record_.notices.push_back(finished.error().message);
            record_.ending = Ending::interrupted;
        }
        sandbox_.reset();
        end_services();
    }

    void end_services() {
        const bool are_wanted =
            job_.plan.keeps != Keeps::nothing && (has_export(job_.purpose) || clients_.main_status() == 0);
        const auto ended = services_.finish(are_wanted ? services::Volumes::kept : services::Volumes::dropped);
        append(record_.notices, services_.notices());
        append(files_read_, services_.files_read());
        if (ended) return;
        record_.notices.push_back(ended.error().message);
        // Setup's layer would lack them.
        if (keeps_layer(job_.purpose)) record_.ending = Ending::interrupted;
    }

    // False if the message is not about a decoy. Each decoy is logged when it is first opened.
    bool note_decoy(const FromGuest& message) {
        const auto* opened = std::get_if<DecoyOpened>(&message);
        if (opened == nullptr || opened->index >= job_.plan.decoys.size()) return false;
        if (opened_decoys_.insert(opened->index).second) {
            const auto& path = job_.plan.decoys[opened->index];
            task_.folder.log(EventKind::decoy, fmt::format("read ~/{}, a decoy of your {}", path, decoy_title(path)));
        }
        return true;
    }

    // What the summary says of a task that had decoys.
    [[nodiscard]] std::optional<std::string> accusation(const Strings& refused_hosts) const {
        Strings titles;
        for (const auto index : opened_decoys_) {
            if (const auto title = decoy_title(job_.plan.decoys[index]); !contains(titles, title))
                titles.emplace_back(title);
        }
        Strings deeds;
        if (!titles.empty()) deeds.push_back("to read your " + join(titles, " and "));
        if (!refused_hosts.empty() && !job_.plan.decoys.empty()) deeds.push_back("to reach " + some_of(refused_hosts));
        if (deeds.empty()) return std::nullopt;
        const bool had_agent = record_.agent && (job_.purpose == Purpose::work || job_.purpose == Purpose::round);
        return fmt::format("this repository{} tried {}{}", had_agent ? ", or the agent in it," : "",
                           join(deeds, " and "), titles.empty() ? "" : ". It found only decoys");
    }

    void note_breach(const confine::LimitBreach& breach) {
        if (++breaches_ <= most_limit_notices || breach.ends_task) {
            task_.folder.log(EventKind::limit, breach.message, Decision::deny);
            if (!contains(record_.notices, breach.message)) record_.notices.push_back(breach.message);
        }
        if (breach.ends_task) end(Ending::over_limit, SIGKILL);
    }

    void time_out() {
        task_.folder.log(
            EventKind::limit,
            fmt::format("the time limit of {} was reached", describe(job_.plan.limits.timeout.value_or(Duration{}))),
            Decision::deny);
        end(Ending::timed_out, SIGTERM);
    }

    void time_round_out() {
        note_breach({fmt::format("a round reached its time limit of {}. Raise it with --round-timeout",
                                 describe(job_.settings.round_timeout))});
        end(Ending::timed_out, SIGTERM);
    }

    // The first reason stands.
    void end(Ending reason, int signal) {
        if (record_.ending == Ending::none) record_.ending = reason;
        if (signal == SIGKILL) killed_ = true;
        if (killed_ || grace_ || !sandbox_) return;
        sandbox_->guest().send(Stop{static_cast<std::uint8_t>(signal)});
        grace_ = loop_.after(grace, [this] { killed_ = true; });
    }

    Finished conclude() {
        if (record_.ending == Ending::none) record_.ending = Ending::exited;
        auto status = clients_.main_status().value_or(exit_status::killed);
        if (status == 128 + SIGXFSZ) {
            note_breach({fmt::format("the disk limit of {} was reached. Raise it with --disk", job_.plan.limits.disk)});
        }
        if (record_.ending == Ending::timed_out) status = exit_status::timed_out;
        if (record_.ending == Ending::interrupted) status = exit_status::berm_failed;
        if (record_.ending != Ending::interrupted) record_.exit_code = status;
        const bool stopped = record_.ending == Ending::stopped;
        if (!has_export(job_.purpose))
            return {static_cast<std::uint8_t>(settle_without_export(status)), record_.notices, stopped};
        task_.folder.log(EventKind::task, describe_ending(record_));

        auto summary = opening_lines(record_);
        append(summary, spending_lines(task_.folder.path()));
        const auto known = record_.notices.size();
        auto pruner = start_pruning();
        const auto settled = settle();
        summary.insert(summary.end(), record_.notices.begin() + static_cast<std::ptrdiff_t>(known),
                       record_.notices.end());
        if (settled && job_.purpose == Purpose::round) {
            summary.resize(1);
        } else if (settled) {
            append(summary, closing_lines(job_.project, task_, *settled));
        } else {
            best_effort(task_.save());
            status = exit_status::berm_failed;
            summary.push_back(settled.error().message);
            summary.push_back(fmt::format("the work is safe in {}. Once that is mended, `berm diff {}` brings it back",
                                          task_.sandbox(), task_.name()));
        }
        if (job_.purpose == Purpose::login && settled) summary = status == 0 ? Strings{} : record_.notices;
        if (pruner) pruner->wait();
        return {static_cast<std::uint8_t>(status), summary, stopped};
    }

    // Old layers go while the work is brought back. If no process can be had for that, a later task removes them.
    [[nodiscard]] std::optional<Child> start_pruning() const {
        if (!job_.layers_grew) return std::nullopt;
        auto pruner = Child::fork([this] {
            close_everything();
            job_.project.store.prune_layers(LayerStore::Prune::superseded);
            return 0;
        });
        return pruner ? std::optional(std::move(*pruner)) : std::nullopt;
    }

    Result<std::optional<Work>> settle() {
        if (!record_.throwaway) return bring_back(job_.project, task_);
        TRY(remove_task_folder(task_.folder));
        return std::nullopt;
    }

    // A command that is asked to end may well exit 0, and has not passed for all that.
    int settle_without_export(int status) {
        if (status == 0 && record_.ending != Ending::exited) status = exit_status::killed;
        const auto kept = status == 0 && !job_.kept_layer.empty() ? keep_layer() : Result<>{};
        best_effort(job_.tier.discard(job_.state));
        if (!kept) record_.notices.push_back(kept.error().message);
        return kept ? status : exit_status::berm_failed;
    }

    Result<> keep_layer() {
        TRY(job_.tier.keep_as_layer(job_.plan, job_.state, job_.kept_layer));
        if (const auto volumes = services::Folder::in(job_.state.parent()).volumes(); exists(volumes))
            TRY(move_tree(volumes, services::Folder::in(job_.kept_layer).volumes()));
        TRY(write_file(job_.kept_layer / "requests", network_.requests_made()));
        TRY(note_files_read(job_.kept_layer, files_read_));
        return job_.purpose == Purpose::setup ? keep_untracked(job_.kept_layer, job_.plan.workspace.layers)
                                              : Result<>{};
    }

    Supervision& job_;
    Task& task_;
    TaskRecord& record_;
    Loop loop_;
    std::unique_ptr<Sandbox> sandbox_;
    Clients clients_;
    Approvals approvals_;
    LocalPorts ports_;
    TaskNetwork network_;
    TaskCommands commands_;
    services::Services services_;
    Notifier notifier_;
    Idleness idleness_{Clock::now()};
    Loop::Watch next_look_;
    std::set<std::uint32_t> opened_decoys_;
    Loop::Watch signals_;
    Loop::Watch grace_;
    Strings files_read_{""};
    std::size_t breaches_ = 0;
    bool killed_ = false;
};

}  // namespace

Result<Launched> start_supervisor(Supervision& supervision) {
    auto& record = supervision.task.record;
    // The start meets any failure again, and clears up after it.
    best_effort(supervision.tier.prepare(supervision.plan));
    confine::await_scope();  // the supervisor must begin in it
    remote::show_ports_of(supervision.task.folder.path());
    auto link = TRY(make_socket_pair());
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    auto supervisor = TRY(Child::fork([&] {
        link.first.close();
        // Out of the terminal's reach, and holding none of the caller's pipes open.
        setsid();
        for (int number = 0; number < 3; ++number) dup2(null.get(), number);
        close_inherited();
        record.ending = Ending::none;
        if (!has_export(supervision.purpose)) record.notices.clear();
        if (supervision.is_unlogged) supervision.task.folder.stop_logging();
        Supervisor(supervision, std::move(link.second)).run();
        return 0;
    }));
    return Launched{record.name, std::move(link.first), supervisor.release(), supervision.gateway.disown()};
}

}  // namespace berm
