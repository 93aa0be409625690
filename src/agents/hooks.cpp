// An agent's hooks and status line. An agent goes on when a hook fails, so a guard that is not whole stops the start.

#include "agents/hook_needs.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"

namespace berm::agents {
namespace {

struct Hook {
    Strings key;  // of the table that describes it
    std::string command;
    std::string url;
    bool is_async = false;
    bool needs_server = false;
};

// A hook's field is hooks.EVENT.GROUP.hooks.INDEX.FIELD, or for Copilot, hooks.EVENT.INDEX.FIELD.
std::size_t depth_of_field(const Strings& key) {
    if (key.front() != "hooks") return 1;
    return key.size() == 4 && contains(Strings{"command", "bash", "url"}, key.back()) ? 3 : 5;
}

std::vector<Hook> hooks_in(const HookFormat& format, const std::vector<TomlEntry>& entries) {
    std::map<Strings, Hook> hooks;
    for (const auto& entry : entries) {
        const auto& key = entry.key;
        const auto depth = depth_of_field(key);
        if (key.size() <= depth || (depth == 1 && !contains(format.commands, key.front()))) continue;
        const Strings table(key.begin(), key.begin() + static_cast<std::ptrdiff_t>(depth));
        auto& hook = hooks.try_emplace(table, Hook{table}).first->second;
        const auto& field = key[depth];
        if (field == "command" || field == "bash") hook.command.insert(0, entry.text());
        if (field == "args") hook.command += " " + shell_words(entry.texts());
        if (field == "url") hook.url = entry.text();
        if (field == "async") hook.is_async = entry.text() == "true";
        if (field == "type") hook.needs_server = entry.text() == "mcp_tool";
        if (field == "server") hook.command = entry.text();
    }
    std::vector<Hook> found;
    found.reserve(hooks.size());
    for (auto& [key, hook] : hooks) found.push_back(std::move(hook));
    return found;
}

Result<std::optional<Lack>> lack_of(Gathering& gathering, const HookFile& file, const Hook& hook, const Json* written) {
    const auto shown = gathering.setup.host.abbreviated(file.place.on_host);
    const bool is_filtered = file.written != nullptr || file.plugin;
    if (file.is_left_out || (file.written != nullptr && written == nullptr))
        return Lack{"that file is left out", fmt::format("`--copy {}` brings it", shown)};
    if (written != nullptr ? has_secret(*written) : is_filtered && without_secrets(hook.command) != hook.command)
        return Lack{"it may hold a secret, which the task could read", "Take the secret out of it"};
    if (hook.needs_server && !contains(gathering.setup.settings.mcp, hook.command))
        return Lack{"it calls an MCP server", fmt::format("`--mcp {}` passes that in", hook.command), false};
    if (!hook.url.empty()) return lack_of_address(gathering.setup, hook.url);
    if (hook.command.empty() || hook.needs_server) return std::nullopt;
    return bring_needs(gathering, file, hook.command);
}

}  // namespace

Result<> bring_hooks(Gathering& gathering, const HookFile& file, const std::vector<TomlEntry>& entries) {
    auto& setup = gathering.setup;
    const auto& format = setup.agent.hooks;
    for (const auto& hook : hooks_in(format, entries)) {
        auto* written = file.written != nullptr ? find_setting(*file.written, hook.key) : nullptr;
        const bool is_hook = hook.key.size() > 1;
        const auto name = fmt::format("{} in {}", is_hook ? fmt::format("a {} hook", hook.key[1]) : hook.key.front(),
                                      setup.host.abbreviated(file.place.on_host));
        const auto is_named = [&](const std::string& part) { return mentions(hook.command + hook.url, part); };
        const bool is_guard = is_hook && contains(format.guards, hook.key[1]) && !hook.is_async &&
                              std::ranges::none_of(format.optional, is_named);
        const auto if_guard =
            is_guard ? fmt::format("To start without it, put a part of its command in `{}.hooks.optional` of {}",
                                   setup.agent.name, setup.host.abbreviated(setup.host.settings / "agents.toml"))
                     : "";
        const auto first_need = setup.lending ? setup.lending->needs.size() : 0;
        const auto lack = TRY(lack_of(gathering, file, hook, written));
        for (auto& need : setup.lending ? std::span(setup.lending->needs).subspan(first_need) : std::span<HookNeed>()) {
            need.hook = name;
            need.if_guard = if_guard;
        }
        if (!lack) continue;
        if (is_guard) gathering.unmet_guards.push_back(refusal_of_guard(name, *lack, if_guard));
        // A missing script can exit with 2, which blocks. Codex knows each hook by its index, so the place is kept.
        const bool is_emptied = written != nullptr && lack->stops_command;
        if (is_emptied) *written = {{"type", "command"}, {"command", "true"}};
        const auto notice =
            fmt::format("{} {}: {}. {}", name, is_emptied ? "was left out" : "may not work", lack->what, lack->remedy);
        if (!contains(setup.notices, notice)) setup.notices.push_back(notice);
    }
    return {};
}

Result<> bring_header_hooks(Gathering& gathering, const std::vector<Place>& files, Namer namer,
                            const std::optional<Place>& plugin) {
    if (gathering.setup.agent.hooks.in_headers.empty()) return {};
    for (const auto& file : files) {
        if (!file.inside.name().ends_with(".md")) continue;
        const auto entries = TRY(gathering.reader.settings_in(file.on_host));
        if (entries.empty()) continue;
        // A skill's hooks find its folder where a plugin's find the plugin.
        TRY(bring_hooks(gathering,
                        {file, gathering.files.author_of(file, namer), nullptr, plugin.value_or(file.parent())},
                        entries));
    }
    return {};
}

}  // namespace berm::agents
