#pragma once

#include "base/process.hpp"

namespace berm::confine {

// A network namespace takes the kernel about as long as a sandbox's mounts do, so a child makes it meanwhile.
class PendingNetwork {
public:
    // With addresses, its loopback device is started and gets them too.
    static Result<PendingNetwork> begin(const std::optional<Strings>& loopback_addresses);
    Result<> enter();

private:
    PendingNetwork(Child maker, Fd answer) : maker_(std::move(maker)), answer_(std::move(answer)) {}

    Child maker_;
    Fd answer_;
};

}  // namespace berm::confine
