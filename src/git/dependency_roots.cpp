#include "git/dependency_roots.hpp"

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

}  // namespace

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

}  // namespace berm
