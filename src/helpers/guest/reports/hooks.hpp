#pragma once

// Makes the test runners in a clean room report each test, by hooks that they load and by shims in front of them.

#include "base/path.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Where hooks live and write in a clean room. presets/runners/ spells the same paths.
constexpr const char* hooks_folder = "/tmp/.berm-tests";
constexpr const char* shims_folder = "/tmp/.berm-tests/bin";
constexpr const char* journals_folder = "/tmp/.berm-tests/runs";
constexpr const char* googletest_folder = "/tmp/.berm-tests/googletest";
constexpr const char* googletest_unfinished_file = "/tmp/.berm-tests/googletest-unfinished";
constexpr const char* node_hook_option = "--require=/tmp/.berm-tests/node/hook.cjs";

// A runner that reports its tests sets this variable, so that any runner which those tests start reports nothing.
constexpr const char* inside_runner_variable = "BERM_IN_RUNNER";

// Writes the hooks of presets/runners/ and the shims, and adds the variables that make test runners load them. A hook
// that cannot be written is left out, and the command runs without it.
void install_hooks(protocol::Spawn& spawn, std::vector<Path> virtual_environments);

// Some runners load no hook. A shim stands in front of them on PATH, adds the options that make them report every
// test, and keeps what they say. Any other use of the program passes straight through.
Strings shimmed_programs();
// Returns the real program's exit status.
int run_shim(const Path& shim, Strings arguments);

}  // namespace berm::guest
