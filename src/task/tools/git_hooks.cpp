#include "task/tools/git_hooks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agents/secret_text.hpp"
#include "base/digest.hpp"
#include "boundary/view/secret_files.hpp"
#include "git/status_memo.hpp"
#include "layers/setup_layer.hpp"
#include "settings/env_file.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::tools {
namespace {

constexpr auto own_hooks = ".git/hooks";
// The user's hooks for all repositories often call those of .git/hooks, so they cannot take their place.
constexpr auto users_hooks = ".git/hooks/users";
constexpr std::string_view hook_names =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push post-rewrite reference-transaction pre-auto-gc "
    "post-index-change sendemail-validate";
constexpr std::string_view husky_names = "h husky.sh .gitignore";
constexpr std::size_t most_files = 200;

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
        } else if (!source.empty() && hooks.files.size() < most_files && !looks_secret(source)) {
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
        const auto text = small_file(source).value_or("");
        if (const Path python = cut(after(text, "\nINSTALL_PYTHON="), '\n').first; python.is_absolute())
            hooks.named.push_back({place, python});
    }
}

// One word of a script: NAME=VALUE, or an address.
std::string without_secret(std::string_view word) {
    const auto [name, quoted] = cut(word, '=');
    const auto start = std::min(quoted.find_first_not_of("\"'"), quoted.size());
    const auto value = quoted.substr(start, quoted.find_first_of("\"';", start) - start);
    if (is_variable_name(name) && agents::names_secret(name) && value.size() >= 6 &&
        value.find_first_of("$`/(") == std::string_view::npos)
        return fmt::format("{}={}REMOVED{}", name, quoted.substr(0, start), quoted.substr(start + value.size()));
    const auto address = after(word, "://").substr(0, after(word, "://").find_first_of("\"');"));
    if (!contains(address, '$') && (has_login_in_url(word) || agents::holds_secret(address)) && !address.empty()) {
        const auto at = word.find("://") + 3;
        return fmt::format("{}REMOVED{}", word.substr(0, at), word.substr(at + address.size()));
    }
    return std::string(word);
}

std::string script_without_secrets(std::string_view script) {
    const auto text = agents::without_secrets(script);
    std::string clean;
    for (std::string_view rest = text; !rest.empty();) {
        const auto word = rest.substr(0, std::max<std::size_t>(rest.find_first_of(" \t\r\n"), 1));
        const bool is_blank = contains(std::string_view(" \t\r\n"), rest.front());
        clean += is_blank ? std::string(word) : without_secret(word);
        rest.remove_prefix(word.size());
    }
    return clean;
}

// In the work tree, what git tracks is there already, or was deleted on purpose.
Result<std::vector<Hooks::File>> files_lacking(const Hooks& hooks, const Repository& repository,
                                               const LayerStore& layers, const Workspace& workspace) {
    const Globs hidden(workspace.given.hidden);
    std::optional<Checkout> checkout;
    std::vector<Hooks::File> lacking;
    for (const auto& file : hooks.files) {
        if (hidden.match(file.place)) continue;
        if (!Path(".git").contains(file.place)) {
            if (find_in_layers(workspace.plan.layers, file.place)) continue;
            if (!checkout) checkout = TRY(recall_checkout(repository, Wanted::names, layers.memos()));
            if (std::ranges::none_of(checkout->ignored, [&](const Path& path) { return path.contains(file.place); }))
                continue;
        }
        lacking.push_back(file);
    }
    return lacking;
}

}  // namespace

Hooks find_hooks(const Repository& repository) {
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

Result<> add_hooks(const Hooks& hooks, const Repository& repository, LayerStore& layers, Workspace& workspace) {
    auto& seeds = workspace.plan.seeds;
    const auto config = std::ranges::find(seeds, Path(".git/config"), &PlannedFile::path);
    if (!hooks.setting.empty() && config != seeds.end())
        config->content += fmt::format("[core]\n\thooksPath = {}\n", git_quoted(hooks.setting));
    if (hooks.files.empty()) return {};

    std::vector<PlannedFile> files;  // a link has no mode, and its text as content
    Strings stamps;
    Strings changed;
    Strings unread;
    for (const auto& [source, place, link] : TRY(files_lacking(hooks, repository, layers, workspace))) {
        const auto text = link.empty() ? small_file(source) : link;
        if (!text) {
            unread.push_back(place.str());
            continue;
        }
        const bool is_script = link.empty() && !contains(*text, '\0');
        const mode_t mode = access(source.c_str(), X_OK) == 0 ? 0755 : 0644;
        const auto& file =
            files.emplace_back(place, is_script ? script_without_secrets(*text) : *text, link.empty() ? mode : 0);
        if (file.content != *text) changed.push_back(place.str());
        append(stamps, {place.str(), file.content, std::to_string(file.mode)});
        if (!Path(".git").contains(place)) workspace.given.carried.push_back(place);
    }
    if (!changed.empty())
        workspace.notices.push_back("what looks like a secret was removed from these git hooks: " + some_of(changed));
    if (!unread.empty())
        workspace.notices.push_back("git hooks that are over 1M, or cannot be read, were left out: " + some_of(unread));
    if (files.empty()) return {};

    const auto id = fmt::format("hooks_{}-{}", digest_of({repository.top.str()}), digest_of(stamps));
    TRY(layers.ensure(id, [&](const Path& draft) -> Result<> {
        TRY(make_folders(draft / "files"));
        const auto top = TRY(open_file(draft / "files", O_PATH | O_DIRECTORY));
        for (const auto& [place, content, mode] : files) {
            const auto folder = TRY(make_folders_beneath(top, place.parent()));
            if (status_of(folder, place.name())) continue;
            TRY(mode != 0 ? write_file(draft / "files" / place, content, mode)
                          : check(symlinkat(content.c_str(), folder.get(), place.name().c_str()), "link", place.str()));
        }
        return {};
    }));
    workspace.given.carried_layers.push_back(id);
    workspace.plan.layers.push_back(layers.path_of(id) / "files");
    return {};
}

}  // namespace berm::tools
