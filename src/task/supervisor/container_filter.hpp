#pragma once

// Runs berm-docker, the filter between a task and the container engine, and holds the claim on what it makes.

#include "base/process.hpp"
#include "boundary/plan.hpp"
#include "engine/claim.hpp"
#include "protocol/container_messages.hpp"

namespace berm {

class ContainerFilter {
public:
    static Result<std::unique_ptr<ContainerFilter>> start(const Plan& plan);

    ContainerFilter(engine::Claim claim, Child process, Fd stream, Fd connection_socket)
        : claim_(std::move(claim)),
          process_(std::move(process)),
          link_(std::move(stream)),
          connection_socket_(std::move(connection_socket)) {}

    protocol::FilterLink& link() { return link_; }
    [[nodiscard]] const Fd& connection_socket() const { return connection_socket_; }
    // Returns once the task's containers, volumes and images are gone.
    Result<> finish();

private:
    engine::Claim claim_;
    Child process_;
    protocol::FilterLink link_;
    Fd connection_socket_;
};

}  // namespace berm
