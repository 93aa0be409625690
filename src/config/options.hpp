#pragma once

#include <array>
#include <map>

#include "base/text.hpp"

namespace berm {

// The options that shape a sandbox, as they were typed, by name without the dashes. A task keeps them for `resume`.
class Options {
public:
    using Values = std::map<std::string, Strings>;

    Options() = default;
    explicit Options(Values values) : values_(std::move(values)) {}

    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
    [[nodiscard]] Strings all(const std::string& name) const { return has(name) ? values_.at(name) : Strings{}; }
    // Where an option that takes one value is given again, the last counts.
    [[nodiscard]] std::optional<std::string> last(const std::string& name) const {
        const auto given = all(name);
        return given.empty() ? std::nullopt : std::optional(given.back());
    }
    [[nodiscard]] bool is_on(const std::string& flag) const { return has(flag) && last(flag) != "false"; }
    void add(const std::string& name, const Strings& values) { append(values_[name], values); }
    [[nodiscard]] Options followed_by(const Options& later) const {
        auto both = *this;
        for (const auto& [name, values] : later.values_) both.add(name, values.empty() ? Strings{"true"} : values);
        return both;
    }
    [[nodiscard]] Options only(const Strings& names) const {
        auto some = *this;
        std::erase_if(some.values_, [&](const auto& option) { return !contains(names, option.first); });
        return some;
    }

    [[nodiscard]] const Values& values() const { return values_; }

private:
    Values values_;
};

enum class Takes : std::uint8_t { nothing, value, path, glob, image };

struct OptionSpec {
    const char* name;
    Takes takes;
    const char* placeholder;
    const char* help;
};

inline constexpr std::array sandbox_options{
    OptionSpec{"env", Takes::value, "NAME[=VALUE]", "Set a variable inside; without a value, pass the host's"},
    OptionSpec{"env-file", Takes::path, "FILE", "Set the variables of a .env file inside"},
    OptionSpec{"copy", Takes::path, "PATH", "Show a host file or folder; writes to it stay inside"},
    OptionSpec{"carry", Takes::path, "DIR", "Bring an ignored folder of the project, such as build output"},
    OptionSpec{"branch", Takes::value, "GLOB",
               "Show these local branches too, beside the default one and the upstream"},
    OptionSpec{"hide", Takes::glob, "GLOB", "Keep these paths from the task, in files and in history"},
    OptionSpec{"freeze", Takes::glob, "GLOB",
               "Make these paths, or @tests, read-only, and refuse a result that changes one"},
    OptionSpec{"tests", Takes::glob, "GLOB",
               "These paths, or @tests, may change, and the start's version must pass too"},
    OptionSpec{"hold-out", Takes::glob, "GLOB", "Tests that the work must pass, and that the task never sees"},
    OptionSpec{"known-failing", Takes::value, "TEST", "A test that need not pass"},
    OptionSpec{"test-report", Takes::glob, "GLOB", "JUnit XML or TAP files, for a runner that berm does not know"},
    OptionSpec{"repeat-budget", Takes::value, "DURATION", "The time for repeats that tell a flaky test (default: 2m)"},
    OptionSpec{"setup", Takes::value, "COMMAND", "Install dependencies once, with only the registries open"},
    OptionSpec{"setup-input", Takes::glob, "GLOB", "Run setup again when these change, as when a manifest does"},
    OptionSpec{"service", Takes::value, "COMMAND", "Start this, such as a database, in each sandbox"},
    OptionSpec{"verify", Takes::value, "COMMAND", "What must pass, in a clean room, before the work merges"},
    OptionSpec{"verify-timeout", Takes::value, "DURATION", "End setup or verification after this long (default: 30m)"},
    OptionSpec{"max-rounds", Takes::value, "N", "For a loop: the rounds that one step may take (default: 5)"},
    OptionSpec{"allow", Takes::value, "HOST[:PORT]", "Reach a host, *.domain, or a download-only preset such as @npm"},
    OptionSpec{"allow-read", Takes::value, "HOST[:PORT]", "Reach a host for downloads only"},
    OptionSpec{"allow-private", Takes::value, "HOST[:PORT]", "Reach a host even at a private address"},
    OptionSpec{"secret", Takes::value, "NAME@HOST",
               "Use the host's variable NAME at HOST; the task sees a placeholder"},
    OptionSpec{"local-model", Takes::value, "NAME", "Reach this model on the host's server, for inference only"},
    OptionSpec{"model-url", Takes::value, "URL", "That server (default: http://127.0.0.1:11434)"},
    OptionSpec{"mcp", Takes::value, "NAME", "Give the agent one of your MCP servers"},
    OptionSpec{"publish", Takes::value, "PORT[:INNER]", "Put a port of the sandbox on the host's loopback"},
    OptionSpec{"host-port", Takes::value, "PORT", "Open one port of the host's loopback inside"},
    OptionSpec{"cpus", Takes::value, "N", "Cores (default: all)"},
    OptionSpec{"memory", Takes::value, "SIZE", "Memory, such as 4G (default: half of the machine's)"},
    OptionSpec{"pids", Takes::value, "N", "Processes and threads (default: 4096)"},
    OptionSpec{"disk", Takes::value, "SIZE", "Disk, such as 20G (default: half of the free space)"},
    OptionSpec{"io", Takes::value, "SIZE", "Disk reads and writes a second, such as 100M"},
    OptionSpec{"timeout", Takes::value, "DURATION", "End the command after this long, such as 1h"},
    OptionSpec{"ask-timeout", Takes::value, "DURATION",
               "How long a question waits (default: 5m on a terminal or detached, else 0)"},
    OptionSpec{"isolation", Takes::value, "TIER",
               "auto (default), native, gvisor, podman, docker, microvm, vm or kubernetes"},
    OptionSpec{"runtime", Takes::value, "NAME", "An engine's runtime, such as runsc or kata, or a pod's RuntimeClass"},
    OptionSpec{"image", Takes::image, "IMAGE",
               "Use this in place of the host's system: a name, an OCI layout or an archive"},
    OptionSpec{"image-limit", Takes::value, "SIZE", "Refuse a larger image (default: 20G)"},
    OptionSpec{"package", Takes::value, "NAME", "Add a system package to the image"},
    OptionSpec{"devcontainer", Takes::value, "FILE",
               "The project's devcontainer.json, or none (default: the usual places)"},
    OptionSpec{"docker", Takes::nothing, "", "Let the task run containers, through a filter"},
    OptionSpec{"namespace", Takes::value, "NAME", "For kubernetes: where the pods go (default: the context's)"},
    OptionSpec{"guest-image", Takes::value, "IMAGE",
               "For kubernetes: the image that has /berm-guest (default: --image)"},
    OptionSpec{"layer-cache", Takes::value, "CLAIM", "For kubernetes: a volume claim that keeps layers between pods"},
    OptionSpec{"pod-timeout", Takes::value, "DURATION",
               "How long a pod may take to start, or to be reached again (default: 5m)"},
    OptionSpec{"checkpoint", Takes::value, "DURATION",
               "How often a pod's work is copied to this machine (default: 30s)"},
    OptionSpec{"min-isolation", Takes::value, "TIER", "Refuse any weaker tier"},
    OptionSpec{"root", Takes::nothing, "", "Be root in a virtual machine, to install system packages"},
    OptionSpec{"untrusted", Takes::nothing, "", "For a stranger's code: scan it, plant decoys and read every request"},
    OptionSpec{"user-namespaces", Takes::nothing, "", "Allow them inside, as a browser's own sandbox needs; weaker"},
};

}  // namespace berm
