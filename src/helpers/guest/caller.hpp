#pragma once

// Reads the memory, descriptors and state of the thread that made a reported system call.

#include <linux/seccomp.h>

#include <span>
#include "base/fd.hpp"
#include "command_rules/judge.hpp"

namespace berm::guest {

// Fills `into` as far as the memory is mapped.
Result<> read_memory(pid_t thread, std::uint64_t address, std::span<char> into);

// The guest's name for the file that the caller means by `path`.
Path as_seen_from_here(pid_t caller, int folder, const Path& path);

pid_t process_of(pid_t thread);
// 0 where there is none.
pid_t parent_of(pid_t thread);
// Readable once the thread's process has ended.
Fd handle_of(pid_t thread);
Fd copy_descriptor(pid_t thread, int descriptor);
Fd errors_of(pid_t thread);
// Whether SIGHUP, SIGINT, SIGQUIT or SIGTERM is pending.
bool is_told_to_end(pid_t thread);

// Only the path and the arguments, as they were given.
Result<Exec> words_of(const seccomp_notif& request);
// What an execve or execveat would start. Nothing where there is no such program, so the call will fail by itself.
Result<std::optional<Exec>> exec_of(const seccomp_notif& request, Result<Exec> words);

}  // namespace berm::guest
