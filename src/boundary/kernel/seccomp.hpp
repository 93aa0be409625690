#pragma once

// The system call filters: a deny-list for tasks, an allow-list for helpers, and filters that report calls to a guest.

#include "base/fd.hpp"
#include "boundary/kernel/mounting.hpp"

namespace berm::confine {

enum class Sockets : std::uint8_t { none, internet, internet_and_unix };

struct FilterOptions {
    bool user_namespaces = false;  // a relaxation: it opens much of the kernel to the sandbox
    Mounting mounting = Mounting::refused;
    bool fixed_cores = false;
    bool starts_no_programs = false;
    Sockets sockets = Sockets::internet_and_unix;
    bool keeps_metadata = false;  // files' modes, owners and times stay as they are; Landlock does not guard them
};

// Refuses the dangerous calls for this process and its children, and reads that back.
Result<> filter_system_calls(FilterOptions options);

// Like filter_system_calls, but all is refused except computing, and using the descriptors that are open.
struct AllowedCalls {
    bool reads_files = false;
    bool relays_sockets = false;  // may use the sockets that it is handed, and make none that leads anywhere
};
Result<> allow_only(AllowedCalls allowed);

struct ReportedCalls {
    bool renames = false;
    bool binds = false;
    bool connects = false;
    bool execs = false;
};
// Makes the chosen calls, by this process and its children, wait for an answer on the returned descriptor.
Result<Fd> report_calls(ReportedCalls calls);
// The fallback for report_calls: the calls that guest::Tracer needs stop for ptrace. Without a tracer they fail.
Result<> trace_calls();
// For this process and its children, changing an id or a file's owner succeeds, and does nothing.
Result<> ignore_changes_of_ids();
// The same for changing capabilities too.
Result<> ignore_changes_of_owner();
// The same, and they read their ids as 0.
Result<> pretend_to_be_root();
// False on kernels before 5.19, and where an outer sandbox holds the one listener that a process may have.
bool can_report_calls();

}  // namespace berm::confine
