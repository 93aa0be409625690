#include "settings/devcontainer.hpp"

#include <map>

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "settings/env_file.hpp"

namespace berm {

bool may_be_described(std::string_view variable) {
    return is_variable_name(variable) && variable != "HOME" && variable != "PWD" && !variable.starts_with("BERM_");
}

std::string with_variables(
    std::string_view text,
    const std::function<std::optional<std::string>(std::string_view, std::string_view)>& value_of) {
    std::string filled;
    while (true) {
        const auto start = text.find("${");
        const auto end = text.find('}', start);
        if (end == std::string_view::npos) return filled.append(text);
        const auto [name, argument] = cut(text.substr(start + 2, end - start - 2), ':');
        filled.append(text.substr(0, start))
            .append(value_of(name, argument).value_or(std::string(text.substr(start, end + 1 - start))));
        text.remove_prefix(end + 1);
    }
}

std::vector<LifecycleCommand> create_commands_of(const Devcontainer& found) {
    auto commands = found.commands;
    std::erase_if(commands, [](const auto& one) { return one.stage == LifecycleCommand::Stage::post_start; });
    return commands;
}

Strings start_commands_of(const Devcontainer& found) {
    Strings commands;
    for (const auto& [stage, text] : found.commands) {
        if (stage == LifecycleCommand::Stage::post_start) commands.push_back(text);
    }
    return commands;
}

std::string setup_of(const Devcontainer& found) {
    Strings commands;
    for (const auto& command : create_commands_of(found)) commands.push_back(command.text);
    // A line end, since a command may end in a comment.
    return commands.size() > 1 ? "(" + join(commands, "\n) && (") + "\n)" : join(commands, "");
}

std::string feature_without_version(const std::string& id) {
    const FeatureWish feature{id};
    if (feature.is_local() || feature.is_url()) return id;
    const auto name = ImageName::parse(id).value_or(ImageName{});
    return name.registry + "/" + name.repository;
}

std::string advice_on(const Devcontainer& found) {
    auto left_out = found.refused;
    append(left_out, found.unsupported);
    return fmt::format("{}`--devcontainer none` does without {}",
                       left_out.empty() ? "" : fmt::format("Left out of the devcontainer: {}. ", join(left_out, ", ")),
                       found.file);
}

Strings notices_on(const Devcontainer& found, bool reaches_host) {
    Strings lines{fmt::format("{} is in use; `--devcontainer none` does without it", found.file)};
    if (!found.refused.empty())
        lines.push_back(fmt::format("left out of it, as ways into the host: {}", join(found.refused, ", ")));
    if (!found.needs_trust.empty())
        lines.push_back(fmt::format("left out of it until `berm trust`: {}", join(found.needs_trust, ", ")));
    if (!found.unsupported.empty())
        lines.push_back(fmt::format("left out of it, as not supported: {}", join(found.unsupported, ", ")));
    for (const auto& entry : reaches_host ? Strings{} : found.environment) {
        if (!mentions(entry, "host.docker.internal")) continue;
        lines.push_back(fmt::format("its {} points at the host, which only --local-model or --host-port opens",
                                    cut(entry, '=').first));
        break;
    }
    return lines;
}

std::string hardened_devcontainer(const Strings& families, const std::string& setup) {
    constexpr std::array<std::pair<const char*, const char*>, 4> images{{{"node", "node:22-bookworm"},
                                                                         {"python", "python:3.12-bookworm"},
                                                                         {"rust", "rust:1-bookworm"},
                                                                         {"go", "golang:1-bookworm"}}};
    const auto* known = std::ranges::find_if(
        images, [&](const auto& entry) { return !families.empty() && families.front() == entry.first; });
    return fmt::format(R"({{
  // berm keeps this container off the network. Other tools do not.
  "image": "{}",
  "runArgs": ["--cap-drop=ALL", "--security-opt=no-new-privileges"],
  // No folder of the host beyond the project, and no Docker socket.
  "mounts": [],
  // For `berm run --local-model NAME`.
  "containerEnv": {{"OLLAMA_HOST": "http://host.docker.internal:11434"}},
  "postCreateCommand": {}
}}
)",
                       known == images.end() ? "buildpack-deps:bookworm" : known->second,
                       trim(json_line(to_json(setup))));
}

void sort_by_stage(std::vector<LifecycleCommand>& commands) {
    std::multimap<LifecycleCommand::Stage, LifecycleCommand> sorted;
    for (const auto& command : std::exchange(commands, {})) sorted.emplace(command.stage, command);
    for (const auto& [stage, command] : sorted) commands.push_back(command);
}

}  // namespace berm
