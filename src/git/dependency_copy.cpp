#include "git/dependency_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/dependencies.hpp"

namespace berm {
namespace {

// Installers write the project's path into their launchers, and into the files that make an install editable.
bool may_name_project(const Path& file) {
    const auto name = file.name();
    const auto folder = file.parent().name();
    return folder == "bin" || folder == ".bin" || name.ends_with(".pth") || name.ends_with(".egg-link") ||
           (name.starts_with("__editable__") && name.ends_with(".py")) || name == "direct_url.json";
}

// "/src/app" is not named in "/src/app-2".
std::string renamed(std::string text, const Path& from, const Path& to) {
    const auto& old = from.str();
    for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at)) {
        const auto end = at + old.size();
        const bool is_whole = end == text.size() || contains(std::string_view("/\"':\n "), text[end]);
        if (is_whole) text.replace(at, old.size(), to.str());
        at += is_whole ? to.str().size() : old.size();
    }
    return text;
}

Result<> point_at_worktree(const Path& path, const Path& from, const Path& to) {
    constexpr off_t largest_launcher = 1 << 20;
    const auto status = status_of(path).value_or(FileStatus{});
    if (S_ISDIR(status.st_mode)) {
        for (const auto& name : names_in(path)) TRY(point_at_worktree(path / name, from, to));
    } else if (S_ISLNK(status.st_mode)) {
        const Path target = TRY(read_link(path));
        if (!from.contains(target)) return {};
        TRY(remove_tree(path));
        TRY(check(symlink((to / target.relative_to(from)).c_str(), path.c_str()), "make the link", path.str()));
    } else if (S_ISREG(status.st_mode) && status.st_size <= largest_launcher && may_name_project(path)) {
        const auto text = TRY(read_file(path));
        if (contains(text, '\0') || !mentions(text, from.str())) return {};
        TRY(remove_tree(path));
        TRY(write_file(path, renamed(text, from, to), status.st_mode & 0777));
    }
    return {};
}

Result<Strings> copy_all(const Repository& checkout, const Repository& opened) {
    auto wanted = find_dependencies(checkout.top, TRY(inspect_checkout(checkout)).ignored);
    const auto top = TRY(open_file(opened.top, O_PATH | O_DIRECTORY));
    // The task chose the worktree's files, and a link among them must not lead the copy elsewhere.
    std::erase_if(wanted, [&](const Carried& item) {
        return !make_folders_beneath(top, item.path.parent()) || exists(opened.top / item.path);
    });
    if (wanted.empty()) return Strings{};
    Progress progress("copying your dependencies");
    for (const auto& item : wanted) {
        const auto step = &item - wanted.data();
        TRY(copy_tree(checkout.top / item.path, opened.top / item.path, [&] { progress.show(step, wanted.size()); }));
        TRY(point_at_worktree(opened.top / item.path, checkout.top, opened.top));
    }
    // What the task's rules no longer ignore would be committed with the user's edits.
    const auto untracked = TRY(inspect_checkout(opened)).untracked;
    std::set<Path> roots;
    for (const auto& item : wanted) {
        if (std::ranges::any_of(untracked, [&](const Path& path) { return item.path.contains(path); })) {
            TRY(remove_tree(opened.top / item.path));
        } else {
            roots.insert(item.root);
        }
    }
    return names_of(roots);
}

}  // namespace

void copy_dependencies(const Repository& checkout, const Repository& opened) {
    const auto copied = copy_all(checkout, opened);
    if (!copied) say("your dependencies were not copied there: " + copied.error().message);
    if (copied && !copied->empty()) say("copied your dependencies there: " + some_of(*copied));
}

}  // namespace berm
