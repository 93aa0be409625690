#include "task/tools/version_managers.hpp"

#include "base/process.hpp"
#include "boundary/view/toolchains.hpp"
#include "task/tools/mise_settings.hpp"

namespace berm::tools {
namespace {

struct Manager {
    std::string_view program;
    std::string_view root_variable;
    std::string_view root;       // in the home
    std::string_view parts;      // of the root
    std::string_view versions;   // in the root; "*" is any tool
    std::string_view variables;  // one "*" stands for a tool's name
};

constexpr std::array managers{
    Manager{"mise", "MISE_DATA_DIR", ".local/share/mise", ".", "installs/*", "MISE_*_VERSION MISE_ENV"},
    Manager{"asdf", "ASDF_DATA_DIR", ".asdf", ".", "installs/*", "ASDF_*_VERSION ASDF_DIR"},
    Manager{"pyenv", "PYENV_ROOT", ".pyenv", ".", "versions", ""},
    Manager{"rbenv", "RBENV_ROOT", ".rbenv", ".", "versions", "RBENV_VERSION"},
    Manager{"nodenv", "NODENV_ROOT", ".nodenv", ".", "versions", "NODENV_VERSION"},
    Manager{"goenv", "GOENV_ROOT", ".goenv", ".", "versions", "GOENV_VERSION"},
    Manager{"jenv", "JENV_ROOT", ".jenv", ".", "versions", "JENV_VERSION"},
    Manager{"volta", "VOLTA_HOME", ".volta", ".", "", ""},
    Manager{"fnm", "FNM_DIR", ".local/share/fnm", "node-versions aliases", "",
            "FNM_MULTISHELL_PATH FNM_VERSION_FILE_STRATEGY"},
    Manager{"rustup", "CARGO_HOME", ".cargo", "bin registry git", "", ""},
    Manager{"conda", "", ".conda", "envs", "", ""},
    Manager{"micromamba", "MAMBA_ROOT_PREFIX", "micromamba", "envs", "", "MAMBA_EXE"},
};

// conda's `activate` and `run` go by these.
constexpr std::string_view conda_variables = "CONDA_EXE CONDA_PYTHON_EXE CONDA_SHLVL CONDA_PREFIX_*";
constexpr std::string_view choosing_files =
    ".tool-versions .python-version .ruby-version .node-version .nvmrc .go-version .java-version rust-toolchain "
    "rust-toolchain.toml";
constexpr std::string_view mise_files =
    "mise.toml .mise.toml mise.local.toml .mise.local.toml mise/config.toml .mise/config.toml .config/mise.toml";
constexpr auto mise_root_variable = managers.front().root_variable;

void pass_variables(Toolbox& box, std::string_view patterns) {
    for (const auto& entry : patterns.empty() ? Strings{} : environment_entries()) {
        const auto variable = cut(entry, '=');
        const auto matches = [&](std::string_view pattern) {
            const auto [start, end] = cut(pattern, '*');
            return contains(pattern, '*') ? variable.first.starts_with(start) && variable.first.ends_with(end)
                                          : variable.first == pattern;
        };
        if (std::ranges::any_of(split(patterns, ' '), matches) && !is_secret_variable(variable.first, variable.second))
            box.offer(variable.first, variable.second);
    }
}

Path root_of(const Toolbox& box, const Manager& manager) {
    if (auto named = box.folder_in(manager.root_variable); !named.empty()) return named;
    const Path usual_data = ".local/share";
    const auto data = box.folder_in("XDG_DATA_HOME");
    return !data.empty() && usual_data.contains(manager.root) ? data / manager.program : box.host.home / manager.root;
}

// `mise link`, `jenv add` and their like make a version that is a link to an installation elsewhere.
void add_linked_versions(Toolbox& box, const Path& folder) {
    for (const auto& version : names_in(folder)) {
        const Path text = read_link(folder / version).value_or("");
        if (text.is_absolute() && !is_within_reach(box.plan, box.host.in_box(text)))
            show_toolchain(box.plan, box.host, text / "bin");
    }
}

bool add_manager(Toolbox& box, const Manager& manager) {
    const auto root = root_of(box, manager);
    const auto lies_in_root = [&](const Path& entry) { return root.contains(entry); };
    if (!exists(root) || box.plan.project.contains(root) ||
        (std::ranges::none_of(box.search_path(), lies_in_root) &&
         !find_program(std::string(manager.program), environment_variable("PATH"))))
        return false;
    for (const auto part : split(manager.parts, ' ')) show_folder(box.plan, box.host, (root / part).normal());
    if (!manager.root_variable.empty() && (root != box.host.home / manager.root || manager.program == "mise"))
        box.offer(manager.root_variable, root.str());
    pass_variables(box, manager.variables);
    const auto versions = root / manager.versions;
    if (versions.name() == "*") {
        for (const auto& tool : names_in(versions.parent())) add_linked_versions(box, versions.parent() / tool);
    } else if (!manager.versions.empty()) {
        add_linked_versions(box, versions);
    }
    return true;
}

void add_mise_file(Toolbox& box, const Path& file, const Path& place) {
    const auto text = small_file(file);
    if (!text) return;
    auto settings = screen_mise_settings(*text);
    if (!settings.left_out.empty()) {
        box.notices.push_back(fmt::format("left out of {}, since they may hold secrets: {}", box.host.abbreviated(file),
                                          some_of(settings.left_out)));
    }
    box.add_file(place, std::move(settings.text));
}

void add_global_mise_files(Toolbox& box) {
    const auto usual = box.host.home / ".config/mise";
    const auto settings = box.folder_in("XDG_CONFIG_HOME");
    auto folder = box.folder_in("MISE_CONFIG_DIR");
    if (folder.empty()) folder = settings.empty() ? usual : settings / "mise";
    if (const auto file = box.folder_in("MISE_GLOBAL_CONFIG_FILE"); !file.empty())
        add_mise_file(box, file, usual / "config.toml");
    for (const Path part : {"", "conf.d"}) {
        for (const auto& name : names_in(folder / part)) {
            const bool is_read = !part.empty() || name.starts_with("config.") || name.starts_with("mise.");
            if (is_read && name.ends_with(".toml")) add_mise_file(box, folder / part / name, usual / part / name);
        }
    }
}

// A manager looks in each folder above the project, and then in the home.
void add_choosing_files(Toolbox& box) {
    const auto& home = box.host.home;
    std::vector<Path> folders{home};
    for (auto folder = box.plan.project.parent(); folder != Path("/") && !folder.empty(); folder = folder.parent()) {
        if (folder != home) folders.push_back(folder);
    }
    for (const auto& folder : folders) {
        const auto names = names_in(folder);
        // A folder above the project may be a stranger's repository, whose links could lead to any file.
        const auto is_there = [&](std::string_view name) {
            const auto file = folder / name;
            return contains(names, cut(name, '/').first) && (folder == home || real_path(file).value_or("") == file);
        };
        for (const auto name : split(choosing_files, ' ')) {
            if (auto text = is_there(name) ? small_file(folder / name) : std::nullopt)
                box.add_file(folder / name, std::move(*text));
        }
        for (const auto name : split(uses_mise(box.plan) ? mise_files : "", ' ')) {
            if (is_there(name)) add_mise_file(box, folder / name, folder / name);
        }
    }
}

}  // namespace

void add_version_managers(Toolbox& box) {
    bool any_chooses = false;
    for (const auto& manager : managers) {
        if (!add_manager(box, manager)) continue;
        any_chooses = any_chooses || !manager.versions.empty() || manager.program == "rustup";
        if (const auto text = manager.program == "asdf" ? small_file(box.host.home / ".asdfrc") : std::nullopt)
            box.add_file(box.host.home / ".asdfrc", *text);
    }
    if (uses_mise(box.plan)) add_global_mise_files(box);
    if (any_chooses) add_choosing_files(box);
    if (!environment_variable("CONDA_EXE").empty()) pass_variables(box, conda_variables);
}

bool uses_mise(const Plan& plan) {
    return has_variable(plan, mise_root_variable);
}

void trust_for_mise(Toolbox& box) {
    if (uses_mise(box.plan)) box.offer("MISE_TRUSTED_CONFIG_PATHS", "/");
}

}  // namespace berm::tools
