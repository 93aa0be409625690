#pragma once

// How a helper program gives up the user's rights before it reads a byte that a task or a stranger wrote.

#include "base/path.hpp"

namespace berm::confine {

// With the defaults, a helper can only compute and use the descriptors that it has.
struct HelperRights {
    enum class Job : std::uint8_t {
        computes,
        relays,         // the sockets that it is handed, from an empty root and a network of its own
        unpacks,        // writes files, with their modes and times
        runs_programs,  // with no sockets
        downloads,      // runs programs that have the host's network, but no Unix socket
        dials,          // has the host's network and its name services, and runs no program
    };

    Job job = Job::computes;
    std::vector<Path> readable;
    std::vector<Path> writable;
};

// A helper's root holds only the paths of its rights, and Landlock holds it to them too. A machine may lack one of the
// two. With neither, this fails for a helper that needs any file.
Result<> confine_helper(const HelperRights& rights);

// What the system's programs need to start.
std::vector<Path> system_libraries();
// What the C library reads to look a host up.
std::vector<Path> resolver_files();

}  // namespace berm::confine
