#pragma once

// Runs the programs that fetch, build and unpack images.

#include "base/process.hpp"
#include "base/units.hpp"
#include "boundary/helper/confinement.hpp"

namespace berm::images {

// The code of the error for an image that is over its limit. ImageStore supplies the message.
constexpr int too_large = -6;

struct ToolSandbox {
    confine::HelperRights rights;
    Strings environment;
};

std::optional<Path> find_tool(const std::string& name);
// The path in an environment variable, if that is absolute.
Path variable_or(const char* name, const Path& usual);

// `look` is called ten times a second, and ends the program by failing. The program ends with this process, too.
Result<Captured> run_tool(const Strings& command, const Fd& input = {}, const std::function<Result<>()>& look = {},
                          const ToolSandbox* sandbox = nullptr);
// Like run_tool, but returns only the output, and fails unless the program succeeds.
Result<std::string> output_of(const Strings& command, const std::function<Result<>()>& look = {},
                              const ToolSandbox* sandbox = nullptr);

// The total size of the files in a folder, at any depth.
Bytes size_of(const Path& folder);

}  // namespace berm::images
