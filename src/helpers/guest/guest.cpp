#include "helpers/guest/guest.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "boundary/plan.hpp"
#include "boundary/sandbox/guest_confinement.hpp"
#include "helpers/guest/network.hpp"
#include "helpers/guest/notifications.hpp"
#include "helpers/guest/pod/pod.hpp"
#include "helpers/guest/reports/hooks.hpp"
#include "helpers/guest/reports/report_files.hpp"
#include "helpers/guest/session.hpp"
#include "helpers/guest/watchers.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

class Guest {
public:
    Guest(HostLink& host, const Configure& settings) : host_(host), settings_(settings) {}

    Result<> run() {
        const auto ready = TRY(confine::confine_self(settings_));
        raise_descriptor_limit();
        TRY(network_.start(settings_));
        TRY(decoys_.watch(settings_.decoys));
        reads_.watch(settings_.company.is_service ? settings_.company.watched_folder : settings_.watched_folder);
        if (settings_.watches_ports) ports_.start();
        const auto children = TRY(loop_.on_signals({SIGCHLD}, [this](int /*signal*/) { reap(); }));
        host_.send(ready);
        if (settings_.is_machine || settings_.first_steps.in_pod) gauge_ = loop_.after({}, [this] { report_use(); });
        host_.serve(loop_, [this](ToGuest& message) { return handle(message); });
        while (!main_status_ && !host_.closed()) loop_.turn();
        if (main_status_) finish(*main_status_);
        return {};
    }

private:
    Result<> handle(ToGuest& message) {
        if (TRY(network_.handle(message)) || TRY(streams_.handle(message))) return {};
        std::visit(Cases{[&](const Spawn& spawn) { start(spawn); },
                         [&](const Signal& signal) {
                             if (auto* session = find(signal.session)) session->signal(signal.number);
                             if (signal.number == SIGCONT) tracer_.wake(-1);
                         },
                         [&](const Resize& resize) {
                             if (auto* session = find(resize.session)) session->resize(resize.size);
                         },
                         [&](const CommandAnswer& answer) { commands_.take_answer(answer); },
                         [&](const OpenLayer& request) {
                             auto socket = start_live_export();
                             if (!socket || !streams_.connect(request.stream, std::move(*socket)))
                                 host_.send(End{request.stream});
                         },
                         [&](const Stop& stop) {
                             kill(-1, stop.signal);
                             kill(-1, SIGCONT);
                             tracer_.wake(-1);
                             if (settings_.company.is_service) reads_.report(host_);
                         },
                         [&](const auto& /*other*/) { host_.close(unexpected(message).value()); }},
                   message);
        return {};
    }

    void report_use() {
        host_.send(settings_.is_machine ? measure_machine() : measure_container());
        gauge_->due = Clock::now() + std::chrono::seconds(1);
    }

    Session* find(SessionId id) {
        const auto found = sessions_.find(id);
        return found == sessions_.end() ? nullptr : found->second.get();
    }

    void start(Spawn spawn) {
        if (settings_.first_steps.in_pod) fit_to_image(spawn);
        if (spawn.session == SessionId::main && !settings_.reports.project.empty()) {
            report_files_.emplace(settings_.reports);
            install_hooks(spawn, report_files_->virtual_environments());
        }
        auto session = Session::start(spawn, settings_, streams_, tracer_);
        if (session) {
            if (confine::must_trace(settings_)) {
                tracer_.adopt((*session)->take_listener(), spawn.command);
            } else if (auto listener = (*session)->take_listener()) {
                notifications_.answer(std::move(listener), spawn);
            }
            sessions_.emplace(spawn.session, std::move(*session));
        } else if (spawn.session == SessionId::main) {
            host_.send(Failed{session.error().message});
        } else {
            host_.send(Data{stream_of(spawn.session, Lane::errors), "berm: " + session.error().message + "\n"});
            host_.send(Exited{spawn.session, exit_status::berm_failed});
        }
    }

    void reap() {
        int status = 0;
        for (pid_t pid = 0; !main_status_ && (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
            if (!confine::must_trace(settings_) && restarter_.take(pid, status)) continue;
            const auto found = std::ranges::find(sessions_, pid, [](const auto& entry) { return entry.second->pid(); });
            // A terminal's leader is not traced.
            if (confine::must_trace(settings_) && (found == sessions_.end() || !found->second->has_terminal()))
                take_traced(pid, status);
            if (found == sessions_.end()) continue;
            if (!WIFSTOPPED(status) && found->first == SessionId::main) {
                main_status_ = shell_status(status);
            } else if (!WIFSTOPPED(status)) {
                end(found->first, shell_status(status));
            } else if (found->second->has_terminal()) {
                host_.send(Suspended{found->first});
            }
        }
    }

    void take_traced(pid_t thread, int status) {
        if (!WIFSTOPPED(status)) return tracer_.forget(thread);
        if (const auto request = tracer_.take_stop(thread, status))
            commands_.consider(no_listener_, *request, tracer_.typed_command_of(thread));
    }

    void finish(int status) {
        kill(-1, SIGKILL);
        decoys_.report_waiting();
        reads_.report(host_);
        ports_.report();
        if (report_files_) report_files_->send_new(host_);
        if (gauge_) report_use();
        // What the command sent just before it ended is still on its way.
        network_.accept_waiting();
        loop_.turn_while([this] { return streams_.is_sending_to_connections() && !host_.closed(); },
                         last_words_patience);
        while (sessions_.rbegin()->first != SessionId::main) end(sessions_.rbegin()->first, 128 + SIGKILL);
        end(SessionId::main, status);
    }

    void end(SessionId id, int status) {
        streams_.stop_receiving(stream_of(id, Lane::input));
        for (const auto lane : output_lanes) streams_.finish_sending(stream_of(id, lane));
        // Once a health check has passed, the server must be within reach.
        network_.report_servers();
        host_.send(Exited{id, static_cast<std::uint8_t>(status)});
        sessions_.erase(id);
    }

    HostLink& host_;
    const Configure& settings_;
    Loop loop_;
    Streams streams_{loop_, host_};
    Network network_{loop_, host_, streams_,
                     settings_.has_gateway_socket ? duplicate(STDOUT_FILENO).value_or(Fd()) : Fd()};
    Tracer tracer_;
    Fd no_listener_;
    Commands commands_{loop_, host_, tracer_, settings_};
    Restarter restarter_;
    PortWatch ports_{loop_, host_, [this](Port port) { return network_.leads_out(port); }};
    Notifications notifications_{loop_, commands_, restarter_, ports_,
                                 [this](Port port) { return network_.needs_port(port); }};
    Decoys decoys_{loop_, host_};
    Reads reads_{loop_};
    std::optional<ReportFiles> report_files_;
    Loop::Watch gauge_;
    std::map<SessionId, std::unique_ptr<Session>> sessions_;
    std::optional<int> main_status_;
};

}  // namespace

Result<> serve(HostLink& host) {
    auto settings = TRY(host.expect<Configure>(for_ever));
    if (settings.first_steps.in_pod) TRY(settle_in_pod(settings));
    return Guest(host, settings).run();
}

}  // namespace berm::guest
