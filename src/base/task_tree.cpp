#include "base/task_tree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/tree.hpp"

namespace berm {
namespace {

// Each level holds two descriptors.
constexpr std::ptrdiff_t deepest_linked = 128;

Result<> link_beneath(const Fd& from, const Fd& to, const Path& folder, const std::function<bool(const Path&)>& skip) {
    for (const auto& name : TRY(list_folder(from))) {
        const auto path = folder / name;
        const auto status = status_of(from, name);
        const auto present = status_of(to, name);
        if (!status || (skip && skip(path)) || S_ISSOCK(status->st_mode) || S_ISFIFO(status->st_mode)) continue;
        if (!S_ISDIR(status->st_mode)) {
            // Docker's whiteouts are root's, and only an owner may link to one.
            if (!present)
                TRY(check(is_whiteout(*status) ? mknodat(to.get(), name.c_str(), S_IFCHR, 0)
                                               : linkat(from.get(), name.c_str(), to.get(), name.c_str(), 0),
                          "restore", path.str()));
            continue;
        }
        if ((present && !S_ISDIR(present->st_mode)) || std::ranges::count(path.str(), '/') > deepest_linked) continue;
        if (!present)
            TRY(check(mkdirat(to.get(), name.c_str(), (status->st_mode & 0777) | S_IRWXU), "restore", path.str()));
        const auto source = TRY(open_as_owner(from, name));
        const auto target = TRY(open_as_owner(to, name));
        if (!present && is_opaque(source)) TRY(make_opaque(target));
        TRY(link_beneath(source, target, path, skip));
    }
    return {};
}

bool is_cache_name(std::string_view name) {
    return name == "__pycache__" || name.starts_with(".aider.tags.cache.");
}

}  // namespace

Result<Fd> open_as_owner(const Fd& top, const Path& folder) {
    const auto unlock = [](const Fd& opened) {
        const auto mode = status_of(opened, "").value_or(FileStatus{}).st_mode;
        if ((mode & S_IRWXU) != S_IRWXU)
            chmod(fmt::format("/proc/self/fd/{}", opened.get()).c_str(), (mode & 0777) | S_IRWXU);
    };
    auto current = TRY(duplicate(top.get()));
    for (const auto name : split(folder.str(), '/')) {
        unlock(current);
        current = TRY(open_beneath(current, name, O_PATH | O_DIRECTORY));
    }
    unlock(current);
    return open_beneath(current, {}, O_RDONLY | O_DIRECTORY);
}

Result<> merge_into_layer(const Fd& from, const Fd& to) {
    for (const auto& name : TRY(list_folder(from))) {
        const bool is_folder = S_ISDIR(status_of(from, name).value_or(FileStatus{}).st_mode);
        const auto present = status_of(to, name);
        if (is_folder && present && S_ISDIR(present->st_mode)) {
            TRY(merge_into_layer(TRY(open_as_owner(from, name)), TRY(open_as_owner(to, name))));
            TRY(check(unlinkat(from.get(), name.c_str(), AT_REMOVEDIR), "remove", name));
            continue;
        }
        // The whiteout hid a lower folder, whose files have all moved or were deleted.
        if (is_folder && present) TRY(make_opaque(TRY(open_as_owner(from, name))));
        if (present) TRY(remove_tree(to, name));
        TRY(check(renameat(from.get(), name.c_str(), to.get(), name.c_str()), "move", name));
    }
    return {};
}

Result<> link_missing(const Fd& from, const Fd& to, const std::function<bool(const Path&)>& skip) {
    return link_beneath(from, to, {}, skip);
}

bool holds_anything(const Path& path) {
    const auto counts = [](const FileStatus& status) {
        return !S_ISDIR(status.st_mode) && (status.st_size != 0 || is_whiteout(status));
    };
    bool found = counts(status_of(path).value_or(FileStatus{}));
    if (const auto opened = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW))
        walk_tree(*opened,
                  [&](const std::string& /*name*/, const FileStatus& status) { found = found || counts(status); });
    return found;
}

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
