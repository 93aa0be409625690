#include "task/tools/caches.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "boundary/view/toolchains.hpp"
#include "task/tools/linked_programs.hpp"

namespace berm::tools {
namespace {

struct MovableCache {
    std::string_view variable;  // by which its tool is told of the place
    std::string_view base;      // the variable that moves it too, if any
    std::string_view name;      // in that base
    std::string_view part;      // all that is shown of it
};

constexpr std::array movable_caches{
    MovableCache{"YARN_GLOBAL_FOLDER", "XDG_DATA_HOME", "yarn/berry", "cache"},
    MovableCache{"YARN_CACHE_FOLDER", "", "", ""},
    MovableCache{"PUPPETEER_CACHE_DIR", "", "", ""},
    MovableCache{"PLAYWRIGHT_BROWSERS_PATH", "XDG_CACHE_HOME", "ms-playwright", ""},
    MovableCache{"CYPRESS_CACHE_FOLDER", "XDG_CACHE_HOME", "Cypress", ""},
    MovableCache{"COREPACK_HOME", "XDG_CACHE_HOME", "node/corepack", ""},
    MovableCache{"PIP_CACHE_DIR", "XDG_CACHE_HOME", "pip", ""},
    MovableCache{"UV_CACHE_DIR", "XDG_CACHE_HOME", "uv", ""},
    MovableCache{"UV_PYTHON_INSTALL_DIR", "XDG_DATA_HOME", "uv/python", ""},
    MovableCache{"GOMODCACHE", "GOPATH", "pkg/mod", ""},
};

// Empty where the cache is at its usual place.
Path moved_to(const Toolbox& box, const MovableCache& cache) {
    const auto named = box.folder_in(cache.variable);
    const auto base = box.folder_in(cache.base);
    return !named.empty() || base.empty() ? named : base / cache.name;
}

// Finds a cache of which only parts are shown, and tells its tool where it is.
Path locate(Toolbox& box, const MovableCache& cache, const Path& usual) {
    auto moved = moved_to(box, cache);
    if (moved.empty()) return box.host.home / usual;
    if (exists(moved)) box.offer(cache.variable, moved.str());
    return moved;
}

// The rest of this cache is other projects' hooks, and the unstaged edits that pre-commit sets aside.
void add_pre_commit_cache(Toolbox& box, std::string_view settings) {
    const auto cache = locate(box, {"PRE_COMMIT_HOME", "XDG_CACHE_HOME", "pre-commit", ""}, ".cache/pre-commit");
    const auto list = small_file(cache / "db.db");
    if (!list) return;
    if (has_login_in_url(*list)) {
        box.notices.emplace_back("pre-commit's cache was left out, since an address in it has a password");
        return;
    }
    show_folder(box.plan, box.host, cache / "db.db");
    for (const auto& name : names_in(cache)) {
        const auto config = name.starts_with("repo") ? small_file(cache / name / ".git/config") : std::nullopt;
        // A hook of the project's own has no repository, and its folder holds only the packages that it installed.
        const bool is_wanted =
            config ? mentions(settings, Path(trim(cut(after(*config, "url = "), '\n').first)).name())
                   : name.starts_with("repo") && mentions(settings, "local") && !exists(cache / name / ".git");
        if (is_wanted) show_folder(box.plan, box.host, cache / name);
    }
}

void add_environment(Toolbox& box, const Path& folder) {
    if (show_folder(box.plan, box.host, folder)) add_program(box, folder / "bin/python");
}

// Poetry names an environment by a hash of the project's path.
void add_poetry_environments(Toolbox& box) {
    const auto folder =
        locate(box, {"POETRY_CACHE_DIR", "XDG_CACHE_HOME", "pypoetry", ""}, ".cache/pypoetry") / "virtualenvs";
    auto hash = to_base64(Sha256().add(box.plan.project.str()).finish()).substr(0, 8);
    std::ranges::replace(hash, '+', '-');
    std::ranges::replace(hash, '/', '_');
    for (const auto& name : names_in(folder)) {
        if (mentions(name, fmt::format("-{}-py", hash))) add_environment(box, folder / name);
    }
    // It has the choice that `poetry env use` made.
    if (auto chosen = small_file(folder / "envs.toml"); chosen && mentions(*chosen, hash))
        box.add_file(folder / "envs.toml", std::move(*chosen));
}

void add_pipenv_environments(Toolbox& box) {
    const auto folder = locate(box, {"WORKON_HOME", "XDG_DATA_HOME", "virtualenvs", ""}, ".local/share/virtualenvs");
    for (const auto& name : names_in(folder)) {
        if (trim(small_file(folder / name / ".project").value_or("")) == box.plan.project.str())
            add_environment(box, folder / name);
    }
}

}  // namespace

void add_caches(Toolbox& box) {
    for (const auto& cache : movable_caches) {
        const auto folder = moved_to(box, cache);
        if (!folder.empty() && show_folder(box.plan, box.host, folder / cache.part))
            box.offer(cache.variable, folder.str());
    }
    if (const auto browser = box.folder_in("PUPPETEER_EXECUTABLE_PATH"); !browser.empty()) {
        add_program(box, browser);
        box.offer("PUPPETEER_EXECUTABLE_PATH", browser.str());
    }
    const auto& project = box.plan.project;
    if (const auto settings = small_file(project / ".pre-commit-config.yaml")) add_pre_commit_cache(box, *settings);
    if (exists(project / "poetry.lock")) add_poetry_environments(box);
    if (exists(project / "Pipfile")) add_pipenv_environments(box);
}

}  // namespace berm::tools
