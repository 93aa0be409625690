#pragma once

#include "base/process.hpp"
#include "protocol/link.hpp"
#include "rules/plan.hpp"

namespace berm {

// A running berm-gateway. It is killed with this object.
class GatewayProcess {
public:
    // Returns once it is confined, and has found the local model if there is one.
    static Result<std::unique_ptr<GatewayProcess>> start(const Plan& task, const Fd& hatch);

    GatewayProcess(Child process, Fd stream) : process_(std::move(process)), link_(std::move(stream)) {}
    protocol::Link& link() { return link_; }
    void end() { process_.kill(); }
    // The certificate of the task's authority, as PEM, if the plan opens TLS.
    [[nodiscard]] const std::string& authority() const { return authority_; }

private:
    Child process_;
    protocol::Link link_;
    std::string authority_;
};

// Asks the plan's model server, through a gateway of its own, since the answers are outside traffic too.
Result<protocol::ModelFacts> examine_model(const Plan& plan, const protocol::ExamineModel& wanted);

}  // namespace berm
