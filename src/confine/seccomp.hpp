#pragma once

#include "base/fd.hpp"

namespace berm::confine {

struct FilterOptions {
    bool user_namespaces = false;  // a relaxation: it opens much of the kernel to the sandbox
    bool fixed_cores = false;
};

// Refuses the dangerous calls for this process and its children, and reads that back.
Result<> filter_system_calls(FilterOptions options);

// Makes every rename by this process and its children wait for an answer on the returned descriptor.
Result<Fd> report_renames();
// False on kernels before 5.19, and where an outer sandbox holds the one listener that a process may have.
bool can_report_renames();

}  // namespace berm::confine
