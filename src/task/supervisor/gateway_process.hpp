#pragma once

// Starts and steers the two helpers behind a sandbox's network: berm-gateway, and berm-dialler beside it.

#include "boundary/helper/helper.hpp"
#include "boundary/plan.hpp"
#include "protocol/gateway_messages.hpp"

namespace berm {

class Gateway {
public:
    // Only makes the socket for connections, so a task that never connects starts no helper.
    static Result<Gateway> make();

    // `rules` take the place of the plan's. The helpers get ready meanwhile.
    Result<> launch(const Plan& plan, const NetworkRules& rules);
    // Waits until both helpers are confined and the local model is found.
    Result<> await_ready();
    void change_rules(const NetworkRules& rules) const;
    // With the gateway gone, the guest finds its socket closed.
    void end();
    // After a fork, leaves the helpers to the child. The result reaps them when it is dropped.
    std::vector<HelperProcess> disown();

    [[nodiscard]] bool is_launched() const { return gateway_.has_value(); }
    [[nodiscard]] const protocol::GatewayLink& link() const { return gateway_->link; }
    // Connections arrive at `arrivals` from `socket`. Until the launch, they wait there.
    [[nodiscard]] const Fd& arrivals() const { return sockets_.first; }
    [[nodiscard]] const Fd& socket() const { return sockets_.second; }

private:
    std::pair<Fd, Fd> sockets_;
    std::optional<Helper<protocol::GatewayLink>> gateway_;
    std::optional<Helper<protocol::DiallerLink>> dialler_;
};

// Asks a model server, through a gateway of its own, since the answers are outside traffic too.
Result<protocol::ModelFacts> examine_model(const LocalModel& model, const protocol::ExamineModel& wanted);

}  // namespace berm
