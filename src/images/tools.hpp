#pragma once

#include "base/process.hpp"
#include "base/units.hpp"
#include "boundary/helper/confinement.hpp"

// Running the programs that fetch, build and unpack images.
namespace berm::images {

// The code of the error for an image that is over its limit. The store words it.
constexpr int too_large = -6;

struct ToolSandbox {
    confine::HelperRights rights;
    Strings environment;
};

std::optional<Path> find_tool(const std::string& name);

// `look` is called ten times a second, and ends the program by failing. The program ends with this process, too.
Result<Captured> run_tool(const Strings& command, const Fd& input = {}, const std::function<Result<>()>& look = {},
                          const ToolSandbox* sandbox = nullptr);
// The same, where all that matters is its output, or else why it failed.
Result<std::string> output_of(const Strings& command, const std::function<Result<>()>& look = {},
                              const ToolSandbox* sandbox = nullptr);

// Of the files in a folder, at any depth.
Bytes size_of(const Path& folder);

}  // namespace berm::images
