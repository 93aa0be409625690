#include "git/dependencies.hpp"

#include "base/files.hpp"
#include "boundary/view/secret_files.hpp"

namespace berm {
namespace {

constexpr std::array dependency_folders{"node_modules", "bower_components", "vendor",        ".yarn",
                                        ".pnp.cjs",     ".pnp.loader.mjs",  ".pnp.data.json"};
// Without these, the sandbox would pick another interpreter than the checkout does.
constexpr std::array version_files{
    ".python-version", ".nvmrc",      ".node-version", ".ruby-version",  ".java-version",
    ".tool-versions",  ".go-version", ".sdkmanrc",     "rust-toolchain", "rust-toolchain.toml"};
// An editable install writes these into a Python package, which cannot be imported without them.
constexpr std::array generated_modules{"_version.py", "__version__.py", "version.py"};
constexpr std::array environment_parts{"bin", "etc", "include", "lib", "lib64", "share", "pyvenv.cfg", ".gitignore"};

std::optional<Path> dependency_root(const Path& project, const Path& path) {
    if (contains(version_files, path.name())) return path;
    if (contains(generated_modules, path.name()) && exists(project / path.parent() / "__init__.py")) return path;
    // With a rule like `node_modules/*`, or a virtual environment that ignores itself, git lists entry by entry.
    for (const auto& folder : {path, path.parent()}) {
        if (folder.empty() || (folder != path && (is_env_file(path) || contains(credential_names, path.name())))) break;
        const auto name = folder.name();
        if (contains(dependency_folders, name) || name.ends_with(".egg-info")) return folder;
        // A project may have been made a virtual environment itself, and have more beside it.
        const bool belongs = folder == path || contains(environment_parts, path.name());
        if (belongs && exists(project / folder / "pyvenv.cfg")) return folder;
    }
    return std::nullopt;
}

// direnv and pixi keep environments beside other things. direnv's other things include dumps of variables.
std::vector<Path> environments_in(const Path& project, const Path& path) {
    std::vector<Path> found;
    if (path.name() == "envs" && path.parent().name() == ".pixi") found.push_back(path);
    if (path.name() == ".pixi" && is_real_folder(project / path) && is_real_folder(project / path / "envs"))
        found.push_back(path / "envs");
    if (path.name() != ".direnv" || !is_real_folder(project / path)) return found;
    for (const auto& name : names_in(project / path)) {
        if (exists(project / path / name / "pyvenv.cfg")) found.push_back(path / name);
    }
    return found;
}

}  // namespace

std::vector<Carried> find_dependencies(const Path& project, const std::vector<Path>& ignored) {
    std::vector<Carried> found;
    for (const auto& path : ignored) {
        if (const auto root = dependency_root(project, path)) {
            found.push_back({path, *root});
        } else {
            for (const auto& environment : environments_in(project, path)) found.push_back({environment, environment});
        }
    }
    return found;
}

}  // namespace berm
