#include "base/generated.hpp"

#include "base/files.hpp"

namespace berm {
namespace {

bool is_cache_name(std::string_view name) {
    return name == "__pycache__" || name.starts_with(".aider.tags.cache.");
}

}  // namespace

bool is_in_cache(const Path& path) {
    return std::ranges::any_of(split(path.str(), '/'), [](std::string_view name) {
        return is_cache_name(name) || name.ends_with(".pyc") || (name.starts_with('.') && name.ends_with("cache"));
    });
}

bool is_generated(const Path& path) {
    const auto name = path.name();
    // A virtual environment can be made in a folder that has sources too.
    if (contains(split("bin etc include lib lib64 share pyvenv.cfg .gitignore .lock CACHEDIR.TAG", ' '), name) &&
        exists(path.parent() / "pyvenv.cfg"))
        return true;
    constexpr std::string_view marks = ".package-lock.json .modules.yaml .yarn-state.yml .yarn-integrity .bin .cache";
    if (name == "node_modules")
        return std::ranges::any_of(split(marks, ' '), [&](const Path& mark) { return exists(path / mark); });
    return is_cache_name(name) || (exists(path / "CACHEDIR.TAG") && !exists(path / "pyvenv.cfg"));
}

}  // namespace berm
