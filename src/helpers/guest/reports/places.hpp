#pragma once

// Where hooks live and write in a clean room. presets/runners/ spells the same paths.
namespace berm::guest {

constexpr const char* hooks_folder = "/tmp/.berm-tests";
constexpr const char* shims_folder = "/tmp/.berm-tests/bin";
constexpr const char* journals_folder = "/tmp/.berm-tests/runs";
constexpr const char* googletest_folder = "/tmp/.berm-tests/googletest";
constexpr const char* googletest_unfinished_file = "/tmp/.berm-tests/googletest-unfinished";
constexpr const char* node_hook_option = "--require=/tmp/.berm-tests/node/hook.cjs";

// A runner that is being heard sets this variable, so that the runners which its tests start are not.
constexpr const char* inside_runner_variable = "BERM_IN_RUNNER";

}  // namespace berm::guest
