#pragma once

// A supervisor's services. Each is a sandbox of the task's own tier, so none is a weaker place than the task itself.

#include <list>
#include <set>

#include "task/services/failure.hpp"
#include "task/services/mounts.hpp"
#include "task/services/service.hpp"
#include "task/services/switchboard.hpp"
#include "task/store/output_log.hpp"
#include "task/supervisor/supervisor.hpp"

namespace berm::services {

class Services {
public:
    struct Hooks {
        std::function<void(const confine::LimitBreach&)> on_breach;
        std::function<void(const std::string&)> tell_user;
    };

    Services(Loop& loop, const Supervision& job, Hooks hooks);

    // Starts every sandbox, and the commands that depend on nothing.
    Result<> start(const Starter& starter);
    Result<> await_ready(const Starter& starter);
    // What is left of a time limit that began with the services.
    [[nodiscard]] Duration left_of(Duration limit) const;
    // For `show`.
    [[nodiscard]] Features features() const;

    // While the task's sandbox runs and its limits are watched.
    void attach(Sandbox& task);
    // False if the message of the task's guest is not about a service.
    Result<bool> handle(protocol::FromGuest& message) { return switchboard_.handle(switchboard_.task(), message); }
    // With the services' use added.
    [[nodiscard]] protocol::ResourceUse use_beside(protocol::ResourceUse use) const;
    void detach();

    // Ends the services. Where their volumes are kept, they get time to stop, unless they are over a limit.
    Result<> finish(Volumes volumes);
    [[nodiscard]] Strings notices() const;
    // After `finish`: what of the project may have shaped setup's volumes. The empty path stands for all.
    [[nodiscard]] const Strings& files_read() const { return files_read_; }

private:
    Result<> start_one(const Provided& provided, Mounts& mounts, const Starter& starter);
    void advance(Service& service);
    [[nodiscard]] bool is_optional(const Service& service) const;
    [[nodiscard]] bool is_awaited(const Service& service) const;
    void write_output(const std::string& service, const std::string& bytes);
    void note_setback(const std::string& text);
    void note_breach(const confine::LimitBreach& breach);
    void check_sum();
    void stop_gently();
    void gather_reads();

    Loop& loop_;
    const Supervision& job_;
    Hooks hooks_;
    Folder folder_;
    Switchboard switchboard_;
    std::list<Service> services_;
    std::map<std::string, OutputLog> logs_;
    std::set<std::string> with_volumes_;
    Sandbox* task_ = nullptr;
    Loop::Watch next_sum_;
    Clock::time_point began_ = Clock::now();
    std::string fatal_breach_;
    Strings files_read_;
    Strings notices_;
};

}  // namespace berm::services
