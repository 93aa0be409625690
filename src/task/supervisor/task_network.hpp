#pragma once

// The host's side of one sandbox's network: it answers look-ups from the rules, relays loopback ports and git over ssh,
// and starts the gateway and the filter for containers.

#include "protocol/connections.hpp"
#include "task/supervisor/cloud_credentials.hpp"
#include "task/supervisor/container_filter.hpp"
#include "task/supervisor/gateway_process.hpp"
#include "task/supervisor/git_relay.hpp"
#include "task/supervisor/host_questions.hpp"
#include "task/supervisor/local_ports.hpp"
#include "tiers/tier.hpp"

namespace berm {

class TaskNetwork {
public:
    TaskNetwork(Loop& loop, Task& task, const Plan& plan, Gateway& gateway, Approvals& approvals, LocalPorts& ports,
                std::function<void(const std::string&)> tell_user);

    // Before the sandbox starts.
    Result<> prepare();
    // Otherwise the gateway starts at the first connection.
    void start_gateway();
    // Before the command starts.
    void connect_to(Sandbox& sandbox);

    // False if the guest's message is not about the network.
    Result<bool> handle(protocol::FromGuest& message);
    // Returns what to tell the user.
    Result<std::string> change(const protocol::ChangeNetwork& request);
    // Acts on the user's answer to an offer of a port, and returns what to tell them.
    Result<std::string> settle_offer(PublishedPort port, protocol::Choice choice);
    // Why a push could arrive at none of its destinations. Empty if it may.
    [[nodiscard]] std::string obstacle_to_push(const std::vector<Endpoint>& destinations) const;

    // Lets connections deliver what the command sent last, and ends them. Returns the lines for the summary.
    Strings finish(bool gently, bool with_remedies);
    [[nodiscard]] Strings refused_hosts() const { return decisions_.refused_hosts(); }
    // The downloads that the gateway passed on, for setup's layer.
    [[nodiscard]] const std::string& requests_made() const { return requests_made_; }

private:
    void serve_gateway();
    void hand_over(const Result<CloudCredentials>& credentials);
    void tell_of_credentials(const std::string& problem);
    void note_web_use(const protocol::Decided& decided);
    [[nodiscard]] std::optional<std::string> risk_of_web() const;
    void record(const std::string& request);
    Result<> start_container_filter();
    Result<> pass_on(const protocol::Connect& request, const Fd& socket);
    void lose_gateway(const std::string& reason);
    void answer(const protocol::Lookup& lookup);
    Result<> take_connection(const protocol::Connect& request);
    void open_fixed_routes(const std::vector<HostRule>& rules);
    Result<> publish(PublishedPort port);
    Result<> listen_for(PublishedPort port);
    Result<std::string> allow(const protocol::ChangeNetwork& request);
    Result<std::string> revoke(const std::string& word);
    void note_allowed_later(const std::string& words);
    void announce_rules(const std::string& subject, Decision decision);

    Loop& loop_;
    Task& task_;
    const Plan& plan_;
    Gateway& gateway_;
    LocalPorts& ports_;
    NetworkRules rules_;  // the plan's, as `berm allow` and `berm revoke` have changed them
    std::function<void(const std::string&)> tell_user_;
    Decisions decisions_;
    CredentialRenewal renewal_;
    GitRelay git_;
    std::unique_ptr<ContainerFilter> containers_;
    std::string credentials_problem_;  // the latest that the user was told of
    std::string requests_made_;
    Strings read_on_web_;  // the hosts that only `@web` allowed
    bool gateway_lost_ = false;
    Loop::Watch gateway_watch_;
    Loop::Watch builds_watch_;
    protocol::GuestLink* guest_ = nullptr;
    std::optional<protocol::Streams> streams_;
    std::optional<protocol::Connections> connections_;
    std::optional<protocol::Listeners> published_;
    std::vector<Path> port_sockets_;  // for a laptop
    std::vector<Loop::Watch> leases_;
    HostQuestions questions_;
};

}  // namespace berm
