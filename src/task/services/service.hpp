#pragma once

// One service in its sandbox, from its command's start until it is ready, and on to its end.

#include "task/services/service_plan.hpp"

namespace berm::services {

class Service {
public:
    enum class Stage : std::uint8_t {
        waiting,   // for its dependencies
        starting,  // it does not listen yet
        checking,  // it listens, or seems not to want to
        ready,
        completed,  // with status 0
        failed,
    };
    struct Hooks {
        std::function<Result<bool>(protocol::FromGuest&)> about_peers;
        std::function<void(const std::string&)> on_output;
        std::function<void(const std::string&)> on_setback;
        std::function<void()> on_loss;  // of the sandbox
    };

    Service(Loop& loop, const Provided& provided, Plan plan, std::unique_ptr<Sandbox> sandbox, Hooks hooks);
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service();

    void run();
    // Once the start is over. Until then, the caller looks at the stage.
    void report_setbacks() { reports_setbacks_ = true; }
    void give_up(const std::string& problem);
    // Sends the image's signal for that. The service then never starts again.
    void ask_to_stop();
    // Ends all that runs, and has the guest tell which files of the project were read, if it watches them.
    void ask_for_reads();
    // Nothing until that answer has come.
    [[nodiscard]] const std::optional<Strings>& reads() const { return reads_; }

    [[nodiscard]] const ServiceSpec& spec() const { return provided_.spec; }
    [[nodiscard]] Sandbox& sandbox() const { return *sandbox_; }
    [[nodiscard]] Stage stage() const { return stage_; }
    [[nodiscard]] bool is_running() const { return command_.has_value(); }
    [[nodiscard]] bool has_crashed() const { return restarts_ > 0; }
    [[nodiscard]] bool is_server() const { return declares_ports(provided_); }
    [[nodiscard]] bool has_check() const { return !check_.command.empty(); }
    // "the service db ended with status 1"
    [[nodiscard]] const std::string& problem() const { return problem_; }
    [[nodiscard]] const std::string& recent_output() const { return recent_; }

private:
    Result<> handle(protocol::FromGuest& message);
    protocol::SessionId spawn(const Strings& command);
    void take_output(const protocol::Data& data);
    void take_exit(int status);
    void note_open();
    void start_check();
    void take_check(int status);

    Loop& loop_;
    const Provided& provided_;
    Plan plan_;
    Check check_;
    std::unique_ptr<Sandbox> sandbox_;
    Hooks hooks_;
    Stage stage_ = Stage::waiting;
    std::uint32_t sessions_ = 0;
    std::optional<protocol::SessionId> command_;
    std::optional<protocol::SessionId> checker_;
    Loop::Watch next_step_;
    Clock::time_point began_;  // the stage
    std::uint32_t failed_checks_ = 0;
    std::uint32_t restarts_ = 0;
    bool reports_setbacks_ = false;
    bool wanted_network_ = false;
    bool is_stopping_ = false;
    std::optional<Strings> reads_{Strings{}};
    std::string recent_;
    std::string check_output_;
    std::string problem_;
};

}  // namespace berm::services
