#pragma once

namespace berm::guest {

// Process 1 of a virtual machine. It builds the root, starts the usual guest in it without privilege, and once that or
// the host is gone, writes the disk out and ends the machine. Its errors go to the console.
[[noreturn]] void run_machine();

}  // namespace berm::guest
