#include "agents/git_hook_files.hpp"

#include <unistd.h>

#include "agents/gathering.hpp"
#include "agents/secret_text.hpp"
#include "base/git_text.hpp"
#include "boundary/view/secret_files.hpp"
#include "settings/env_file.hpp"

namespace berm::agents {
namespace {

constexpr auto own_hooks = ".git/hooks";
// The user's hooks for all repositories often call those of .git/hooks, so they cannot take their place.
constexpr auto users_hooks = ".git/hooks/users";
constexpr std::string_view hook_names =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push post-rewrite reference-transaction pre-auto-gc "
    "post-index-change sendemail-validate";
constexpr std::string_view husky_names = "h husky.sh .gitignore";
constexpr std::size_t most_hook_files = 200;

// A setting can name any folder, so only what has a hook's name is taken from one.
enum class Take : std::uint8_t { everything, hooks };
enum class Links : std::uint8_t { kept, followed };

bool has_hooks_name(std::string_view name) {
    if (name.ends_with(".d")) name.remove_suffix(2);
    return contains(split(hook_names, ' '), name) || contains(split(husky_names, ' '), name);
}

void list_files(Hooks& hooks, const Path& folder, const Path& place, Take take, Links links, int depth = 0) {
    for (const auto& name : names_in(folder)) {
        if (name.ends_with(".sample") || name == ".git" || (take == Take::hooks && !has_hooks_name(name))) continue;
        const auto source = links == Links::followed ? real_path(folder / name).value_or("") : folder / name;
        if (is_real_folder(source)) {
            if (depth < 3) list_files(hooks, source, place / name, Take::everything, links, depth + 1);
        } else if (!source.empty() && hooks.files.size() < most_hook_files && !looks_secret(source)) {
            hooks.files.push_back({source, place / name, read_link(source).value_or("")});
        }
    }
}

// husky has a stub for every hook, which does nothing unless the folder above has a script of that name.
bool checks_commits(const Path& folder) {
    const bool is_husky = folder.name() == "_" && exists(folder / "h");
    return std::ranges::any_of(std::array{"pre-commit", "commit-msg"}, [&](const char* name) {
        return access((folder / name).c_str(), X_OK) == 0 && (!is_husky || exists(folder.parent() / name));
    });
}

void name_what_they_need(Hooks& hooks) {
    for (const auto& [source, place, link] : hooks.files) {
        if (!link.empty()) hooks.named.push_back({place, link.starts_with('/') ? link : place.parent() / link});
        if (!link.empty() || place.name() != "pre-commit") continue;
        // pre-commit's hook names the Python that installed it.
        const auto text = small_text_of(source);
        if (const Path python = cut(after(text, "\nINSTALL_PYTHON="), '\n').first; python.is_absolute())
            hooks.named.push_back({place, python});
    }
}

// One word of a script: NAME=VALUE, or an address.
std::string without_secret(std::string_view word) {
    const auto [name, quoted] = cut(word, '=');
    const auto start = std::min(quoted.find_first_not_of("\"'"), quoted.size());
    const auto value = quoted.substr(start, quoted.find_first_of("\"';", start) - start);
    if (is_variable_name(name) && names_secret(name) && value.size() >= 6 &&
        value.find_first_of("$`/(") == std::string_view::npos)
        return fmt::format("{}={}REMOVED{}", name, quoted.substr(0, start), quoted.substr(start + value.size()));
    const auto address = after(word, "://").substr(0, after(word, "://").find_first_of("\"');"));
    if (!contains(address, '$') && (has_login_in_url(word) || holds_secret(address)) && !address.empty()) {
        const auto at = word.find("://") + 3;
        return fmt::format("{}REMOVED{}", word.substr(0, at), word.substr(at + address.size()));
    }
    return std::string(word);
}

}  // namespace

std::string script_without_secrets(std::string_view script) {
    const auto text = without_secrets(script);
    std::string clean;
    for (std::string_view rest = text; !rest.empty();) {
        const auto word = rest.substr(0, std::max<std::size_t>(rest.find_first_of(" \t\r\n"), 1));
        const bool is_blank = contains(std::string_view(" \t\r\n"), rest.front());
        clean += is_blank ? std::string(word) : without_secret(word);
        rest.remove_prefix(word.size());
    }
    return clean;
}

Hooks hooks_of_checkout(const Repository& repository) {
    const auto& top = repository.top;
    const auto own = repository.common_directory / "hooks";
    const auto setting = repository.config.get("core.hookspath");
    const auto named = setting ? personal_git_file(setting, "") : own;
    const auto spelled = named.is_absolute() ? named : top / named;

    Hooks hooks{.folder = top / own_hooks, .checks_commits = checks_commits(spelled)};
    const bool is_own_real = is_real_folder(own);
    if (is_own_real) list_files(hooks, own, own_hooks, Take::everything, Links::kept);
    const auto folder = !setting && is_own_real ? own : real_path(spelled).value_or(spelled.normal());
    const bool is_users = setting && named.is_absolute() && setting == repository.config.get_trusted("core.hookspath");
    if (folder == own) {
        // git needs no setting to find these.
    } else if (setting && setting->empty()) {
        hooks.setting = "/dev/null";
    } else if (top.contains(folder) && !repository.common_directory.contains(folder)) {
        hooks.folder = folder;
        hooks.setting = folder == top ? "." : folder.relative_to(top).str();
        list_files(hooks, folder, folder.relative_to(top), Take::hooks, Links::kept);
    } else if (is_users || repository.common_directory.contains(folder)) {
        hooks.folder = top / users_hooks;
        hooks.setting = hooks.folder.str();
        list_files(hooks, folder, users_hooks, Take::hooks, is_users ? Links::followed : Links::kept);
    } else {
        hooks.folder = folder;
        hooks.setting = folder.str();
        hooks.named.push_back({setting ? "core.hooksPath" : own_hooks, folder});
    }
    name_what_they_need(hooks);
    return hooks;
}

std::string describe_for_rig(const Hooks& hooks, const Path& top) {
    if (!top.contains(hooks.folder)) return {};
    // An empty field would be lost.
    std::vector<Path> fields{Path(".") / hooks.folder.relative_to(top), "=" + hooks.setting,
                             hooks.checks_commits ? "checks" : "-"};
    for (const auto& file : hooks.files) fields.push_back(file.place);
    return nul_terminated(fields);
}

Hooks lent_hooks(std::string_view description, const Path& files, const Path& top) {
    const auto fields = split(description, '\0');
    if (fields.size() < 3) return {.folder = top / own_hooks};
    Hooks hooks{.folder = (top / fields[0]).normal(),
                .setting = std::string(fields[1].substr(1)),
                .checks_commits = fields[2] == "checks",
                .is_lent = true};
    if (hooks.folder == top / users_hooks) hooks.setting = hooks.folder.str();
    for (const Path place : std::span(fields).subspan(3))
        hooks.files.push_back({files / place, place, read_link(files / place).value_or("")});
    return hooks;
}

}  // namespace berm::agents
