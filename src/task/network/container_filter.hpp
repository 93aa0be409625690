#pragma once

#include "base/process.hpp"
#include "protocol/link.hpp"
#include "rules/plan.hpp"
#include "tiers/oci/claim.hpp"

namespace berm {

// A running berm-docker, and the claim on what it makes.
class ContainerFilter {
public:
    static Result<std::unique_ptr<ContainerFilter>> start(const Plan& plan);

    ContainerFilter(oci::Claim claim, Child process, Fd stream, Fd hatch)
        : claim_(std::move(claim)), process_(std::move(process)), link_(std::move(stream)), hatch_(std::move(hatch)) {}

    protocol::Link& link() { return link_; }
    [[nodiscard]] const Fd& hatch() const { return hatch_; }
    // Returns once the task's containers and volumes are gone.
    Result<> finish();

private:
    oci::Claim claim_;
    Child process_;
    protocol::Link link_;
    Fd hatch_;
};

}  // namespace berm
