#include "boundary/kernel/network_namespace.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "boundary/kernel/namespaces.hpp"

namespace berm::confine {
namespace {

Result<Fd> make_network(const Fd& proc, const std::optional<Strings>& loopback_addresses) {
    TRY(check(unshare(CLONE_NEWNET), "make a network namespace"));
    if (loopback_addresses) TRY(set_up_loopback(*loopback_addresses, proc));
    return own(openat(proc.get(), "self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace");
}

}  // namespace

Result<PendingNetwork> PendingNetwork::begin(const std::optional<Strings>& loopback_addresses) {
    // The mounts will cover it.
    const auto proc = TRY(open_file("/proc", O_PATH | O_DIRECTORY));
    auto ends = TRY(make_socket_pair());
    auto maker = TRY(Child::fork([&] {
        const auto made = make_network(proc, loopback_addresses);
        if (made) return send_descriptor(ends.second, *made) ? 0 : EIO;
        best_effort(write_all(ends.second.get(), made.error().message));
        return made.error().code;
    }));
    return PendingNetwork(std::move(maker), std::move(ends.first));
}

Result<> PendingNetwork::enter() {
    std::string reason;
    const auto made = TRY(receive_descriptor(answer_, reason));
    // It has every capability, so it must be gone before a command starts.
    const int error = maker_.wait();
    if (!made) return Failure(Error{reason.empty() ? "cannot make a network namespace" : reason, error});
    return check(setns(made.get(), CLONE_NEWNET), "enter the network namespace");
}

}  // namespace berm::confine
