#pragma once

// The terminals and scripts that are connected to a running task, and the relay between them and the guest. Each
// client knows its command as the main session, whatever the guest calls it.

#include <list>
#include <map>
#include <set>

#include "protocol/terminal_messages.hpp"
#include "task/store/output_log.hpp"
#include "task/supervisor/supervisor.hpp"

namespace berm {

class Clients {
public:
    // What a client may ask of the supervisor. A text is for the user.
    struct Requests {
        std::function<void(int signal)> stop;
        std::function<Result<std::string>(const protocol::ChangeNetwork&)> change_network;
        std::function<Result<std::string>(const protocol::Reply&)> reply;
        std::function<protocol::Status()> inspect;
        std::function<void(std::string_view)> note_input;  // what goes to the main command
    };
    Clients(Loop& loop, const Supervision& job, Fd first, Requests requests);

    Result<> listen();
    void start_main_command(protocol::GuestLink& guest);
    // Takes a message from the guest.
    Result<> handle(protocol::FromGuest& message);
    [[nodiscard]] std::optional<int> main_status() const { return main_status_; }

    [[nodiscard]] bool is_watched() const {
        return std::ranges::any_of(clients_,
                                   [](const Client& one) { return one.session == protocol::SessionId::main; });
    }

    // For what cannot wait for the summary.
    void notify(const std::string& text) { tell(protocol::SessionId::main, protocol::Notice{text}); }

    void show_questions(std::vector<protocol::Question> waiting);
    // Forgets the clients that have gone. The task's owner is the `berm run` in front of it; if that vanishes without
    // detaching, it was killed.
    enum class Owner : std::uint8_t { accounted_for, vanished };
    Owner sweep();
    // Passes news to the client that is waiting for the sandbox to start.
    Owner tell_starter(const std::string& news);

    // Called when the guest is about to go.
    void stop_serving();
    // Sends the last word to those that wait for it.
    void dismiss(const protocol::FromSupervisor& last_word);

private:
    using Amounts = std::map<protocol::Lane, std::uint32_t>;
    struct Client {
        explicit Client(Fd stream) : link(std::move(stream)) {}
        protocol::SupervisorLink::Peer link;
        std::optional<protocol::SessionId> session;
        bool owns_session = false;  // it started the command, so its input and its end are the command's
        Amounts unacknowledged;
        Loop::Watch stall;       // for a viewer, while it has output to take
        bool is_behind = false;  // a viewer that stalled gets no output until it reads again
    };

    Client& add(Fd stream);
    [[nodiscard]] protocol::Started main_started() const {
        return {job_.wiring.is_interactive(), job_.wiring.input != protocol::Wire::nothing};
    }
    Result<> handle_request(Client& client, protocol::ToSupervisor& message);
    void relay_to_guest(Client& client, protocol::SessionId session, protocol::ToSupervisor& message);
    void attach(Client& client);
    void spawn(Client& client, protocol::Spawn spawn);
    Result<> relay_output(protocol::Data& data);
    void end_session(protocol::SessionId session, std::uint8_t status);
    void tell(protocol::SessionId session, const protocol::FromSupervisor& message);
    void watch_for_stall(Client& client);
    void catch_up(Client& client) const;
    void send_output(Client& client, protocol::Lane lane, const std::string& bytes);
    void release_credit(protocol::SessionId session);

    Loop& loop_;
    const Supervision& job_;
    Requests requests_;
    protocol::Questions questions_;
    protocol::GuestLink* guest_ = nullptr;
    std::list<Client> clients_;
    // For each live session, the output that the guest has not been credited for.
    std::map<protocol::SessionId, Amounts> held_;
    std::uint32_t last_session_ = 0;
    std::optional<int> main_status_;
    std::set<std::string> logged_forwards_;
    bool marks_pastes_ = false;
    OutputLog output_;
    Fd listener_;
    Loop::Watch arrivals_;
};

}  // namespace berm
