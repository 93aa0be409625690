#pragma once

// Making, setting up and checking a sandbox's namespaces: its user ids, id-mapped mounts and loopback device.

#include <sched.h>
#include <sys/types.h>

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::confine {

// A Box is cloned into these namespaces, and adds the network and cgroup namespaces itself.
constexpr unsigned long box_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS;

struct Owner {
    uid_t uid = 0;
    gid_t gid = 0;
    bool operator==(const Owner&) const = default;
};

// Who a sandbox really is when root starts it: an id above every range that distributions hand out.
constexpr Owner nobody_at_all{0x7ffe'be00, 0x7ffe'be00};

// Gives the user namespace of a process its one user and group. `process` is a folder of /proc.
Result<> map_ids(const Path& process, Owner inside, Owner outside);

// For root: a namespace that makes a mount show `on_disk`'s files as `seen`'s.
Result<Fd> make_id_mapping(Owner on_disk, Owner seen);
// For root: a detached copy of the mount at `path`, id-mapped where a mapping is given.
Result<Fd> detached_mount(const Path& path, const Fd* id_mapping);

// The next three run inside the new namespaces. set_up_loopback also opens the ports below 1024 to every user.
Result<> set_up_loopback(const Strings& more_addresses, const Fd& proc);
// Like set_up_loopback, but low ports still need a capability.
Result<> start_loopback(const Strings& more_addresses);
Result<> add_loopback_addresses(const Strings& more_addresses);

// Enters a user namespace that has one user, who is `outside` beyond it.
Result<> become_user(Owner user, Owner outside);

// Reads back, from outside, that a process shares no namespace with this one.
Result<> verify_separated(const Path& process);

// Adds the likely cause and its remedy to a failure to make or use a user namespace.
Error explain_namespace_failure(const Error& error);

}  // namespace berm::confine
