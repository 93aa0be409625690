#include "boundary/view/toolchains.hpp"

#include "base/process.hpp"

namespace berm {
namespace {

struct Toolchain {
    const char* home;   // relative to the user's home. A PATH entry beneath it selects this row
    const char* shown;  // relative to the user's home
};

constexpr std::array known_toolchains{
    Toolchain{".cargo", ".cargo/bin .cargo/registry .cargo/git .rustup"},
    Toolchain{".pyenv", ".pyenv"},
    Toolchain{".rbenv", ".rbenv"},
    Toolchain{".nodenv", ".nodenv"},
    Toolchain{".asdf", ".asdf .tool-versions"},
    Toolchain{".volta", ".volta"},
    Toolchain{".bun", ".bun"},
    Toolchain{".ghcup", ".ghcup"},
    Toolchain{".sdkman", ".sdkman/candidates"},
    Toolchain{".local/share/mise", ".local/share/mise .tool-versions"},
    Toolchain{".local/bin",
              ".local/bin .local/lib .local/pipx/venvs .local/pipx/shared .local/share/pipx/venvs "
              ".local/share/pipx/shared .local/share/uv/tools .local/share/claude/versions"},
};

// Shown wherever they exist. Virtual environments link to uv's Pythons.
constexpr std::string_view caches =
    ".npm/_cacache .cache/pip .cache/uv .cache/yarn .cache/node/corepack .cache/ms-playwright .cargo/registry "
    ".local/share/pnpm/store .local/share/uv/python .m2/repository .gradle/caches/modules-2 .gradle/wrapper go/pkg/mod";

// Each of these variables names a toolchain's folder, which is shown.
constexpr std::array toolchain_variables{"RUSTUP_HOME", "PYENV_ROOT", "JAVA_HOME", "GOROOT", "CONDA_PREFIX"};

// A `bin` beside one of these belongs to an installation, whose programs need the rest of it.
constexpr std::string_view installation_marks =
    "conda-meta lib/node_modules pkg/tool lib/jrt-fs.jar jre/lib/rt.jar lib/rustlib";
constexpr std::string_view prefix_parts = "lib lib64 libexec include share pyvenv.cfg";

constexpr std::string_view credential_files =
    ".env .netrc .npmrc .condarc .pypirc .git-credentials condarc pip.conf etc/npmrc credentials credentials.toml "
    "auth.json .git/config";

// Folders of the home that hold keys, or many programs' data. No PATH entry or variable can show one whole.
constexpr std::string_view never_whole =
    ". .ssh .gnupg .aws .config .local .local/share .cache .cargo Documents Desktop";
constexpr std::string_view system_folders = "/usr /bin /sbin /lib /nix/store /gnu/store /proc /sys /dev /etc";

class Finder {
public:
    Finder(const Host& host, const Path& project, const std::vector<Path>& private_paths, std::vector<Share> shown = {})
        : host_(host), project_(project), private_paths_(private_paths), shares_(std::move(shown)) {}

    void show_in_home(std::string_view names) {
        for (const auto name : split(names, ' ')) show(host_.home / name);
    }

    void show_path_entry(const Path& entry) {
        const auto selects = [&](const Toolchain& known) { return (host_.home / known.home).contains(entry); };
        if (const auto* known = std::ranges::find_if(known_toolchains, selects); known != known_toolchains.end()) {
            return show_in_home(known->shown);
        }
        if (!show(entry) || entry.name() != "bin") return;
        const auto prefix = entry.parent();
        const auto marked = [&](std::string_view mark) { return exists(prefix / mark); };
        if (std::ranges::any_of(split(installation_marks, ' '), marked) && !marked(".git") && show(prefix)) return;
        if (prefix == host_.home) return;
        for (const auto part : split(prefix_parts, ' ')) show(prefix / part);
    }

    bool show(const Path& target) {
        const auto holds_target = [&](const Path& folder) { return folder.contains(target); };
        if (!target.is_absolute() || project_.contains(target)) return false;
        if (!host_.home.contains(target) && std::ranges::any_of(split(system_folders, ' '), holds_target)) return false;
        if (!exists(target)) return false;
        const auto source = real_path(target);
        if (!source || project_.contains(*source) || opens_too_much(*source) || opens_too_much(target)) return false;

        if (std::ranges::any_of(shares_, holds_target, &Share::target)) return true;
        std::erase_if(shares_, [&](const Share& share) { return target.contains(share.target); });
        Share share{.source = *source, .target = target, .personal = host_.home.contains(target)};
        hide_credentials(share);
        shares_.push_back(std::move(share));
        return true;
    }

    std::vector<Share> take() { return std::move(shares_); }

private:
    [[nodiscard]] bool opens_too_much(const Path& folder) const {
        const auto inside = [&](const Path& path) { return folder.contains(path); };
        return inside(project_) || folder == Path("/tmp") || std::ranges::any_of(private_paths_, inside) ||
               std::ranges::any_of(split(never_whole, ' '),
                                   [&](auto name) { return inside((host_.home / name).normal()); });
    }

    const Host& host_;
    const Path& project_;
    const std::vector<Path>& private_paths_;
    std::vector<Share> shares_;
};

}  // namespace

void hide_credentials(Share& share) {
    for (const Path name : split(credential_files, ' ')) {
        // Names at the top are covered even if they are only made later.
        if (!contains(share.hidden, name) && (name.parent().empty() || exists(share.source / name)))
            share.hidden.push_back(name);
    }
}

void show_toolchain(Plan& plan, const Host& host, const Path& folder) {
    Finder finder(host, plan.project, plan.concealed, std::move(plan.shares));
    finder.show_path_entry(host.in_box(folder));
    plan.shares = finder.take();
}

std::vector<Share> find_toolchains(const Host& host, const Path& project, const std::vector<Path>& private_paths,
                                   std::string_view search_path) {
    Finder finder(host, project, private_paths);
    for (const Path entry : split(search_path, ':')) finder.show_path_entry(host.in_box(entry.normal()));
    for (const char* variable : toolchain_variables)
        finder.show(host.in_box(Path(environment_variable(variable)).normal()));
    finder.show_in_home(caches);
    return finder.take();
}

}  // namespace berm
