#include "base/path_walk.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/system.hpp"

namespace berm {
namespace {

constexpr int most_links_followed = 40;  // as in Linux

// `pending` is a stack, with the next name last.
void push_names(Strings& pending, std::string_view path) {
    if (path.ends_with('/')) pending.emplace_back(".");  // only a folder will do
    const auto names = split(path, '/');
    pending.insert(pending.end(), names.rbegin(), names.rend());
}

}  // namespace

Result<Fd> open_name_by_name(const Fd& top, const Path& path, int flags, mode_t mode, Walk walk) {
    const auto refuse_with = [&](int code) {
        errno = code;
        return system_failure("open", path.str());
    };
    if (walk == Walk::beneath && path.is_absolute()) return refuse_with(EXDEV);
    Strings pending;
    push_names(pending, path.str());
    // A ".." leads back to a folder that is held here, so moving a folder meanwhile cannot lead the walk out.
    const bool may_go_back = walk == Walk::in_root || contains(pending, "..");
    std::vector<Fd> entered;
    const auto here = [&]() -> const Fd& { return entered.empty() ? top : entered.back(); };
    for (int links = 0; !pending.empty();) {
        const auto name = std::move(pending.back());
        pending.pop_back();
        if (name == ".." && entered.empty() && walk == Walk::beneath) return refuse_with(EXDEV);
        if (name == ".." && !entered.empty()) entered.pop_back();
        if (name == "." || name == "..") continue;

        const int wanted = pending.empty() ? flags : O_PATH | O_DIRECTORY;
        Fd opened(os::open_at(here().get(), name.c_str(), wanted | O_NOFOLLOW, mode));
        if (opened && pending.empty()) return opened;
        if (opened) {
            if (!may_go_back) entered.clear();
            entered.push_back(std::move(opened));
            continue;
        }
        // Systems differ in their error for a link.
        const int code = errno;
        const auto target = code == ELOOP || code == ENOTDIR ? read_link(here(), name).value_or("") : "";
        if (target.empty() || (wanted & O_NOFOLLOW) != 0) return refuse_with(code);
        if (walk == Walk::beneath || ++links > most_links_followed) return refuse_with(ELOOP);
        if (target.starts_with('/')) entered.clear();
        push_names(pending, target);
    }
    return own(os::open_at(here().get(), ".", flags, mode), "open", path.str());
}

}  // namespace berm
