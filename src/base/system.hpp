#pragma once

// The calls that Linux has and POSIX lacks. A program links system/linux.cpp, or system/posix.cpp if it is the
// laptop's. Those two files also define the functions of base's other headers that differ throughout, such as
// open_beneath.

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <span>

#include "base/files.hpp"

namespace berm {

#ifdef __APPLE__
constexpr bool on_macos = true;
#else
constexpr bool on_macos = false;
#endif

}  // namespace berm

// A function that returns a number fails as a system call does, with -1 and errno. Descriptors are close-on-exec.
namespace berm::os {

// Like openat. Where O_PATH is missing, the file is opened for reading, so it must be readable and no link.
int open_at(int folder, const char* name, int flags, mode_t mode);
// Does not follow a link. An empty name means `folder` itself.
int status_at(int folder, const char* name, FileStatus& status);
// Removes anything but a folder, for which the error is EISDIR.
int unlink_at(int folder, const char* name);
// True if the kernel has copied the file, and false if the caller has to.
Result<bool> copy_in_kernel(const Fd& from, const Fd& to, const Path& name);
// Whether a folder's times change with its entries, and all times come from this machine's clock.
bool keeps_true_times(const Fd& folder);

int open_socket(int family, bool blocks);
// The connection does not block.
int accept(const Fd& listener);
// Calls bind or connect with the address of a socket in `folder`, however long the folder's path is.
Result<Fd> with_address_in(const Fd& folder, std::string_view name,
                           const std::function<Result<Fd>(const sockaddr_un&)>& use);

// Like poll, and it works on terminals everywhere.
int wait_for_any(std::span<pollfd> watched, int milliseconds);

Result<Path> own_program();
// Like fork, into new namespaces.
long fork_into(unsigned long clone_flags);
// Names a child even in a fork that is not its parent. Without it, only the parent can end the child.
Result<Fd> handle_of(pid_t child, std::string_view name);
void kill_and_await(pid_t child, const Fd& handle);
void reap_if_ended(pid_t child, const Fd& handle);

}  // namespace berm::os
