#include "task/launch/build_context.hpp"

#include <fnmatch.h>

#include "base/digest.hpp"

namespace berm {
namespace {

enum class Reach : std::uint8_t { none, beneath, on_the_way };

Reach reach_of(std::string_view pattern, std::string_view path) {
    while (!pattern.empty() && !path.empty()) {
        const std::string wanted(cut(pattern, '/').first);
        const std::string name(cut(path, '/').first);
        if (wanted != name && fnmatch(wanted.c_str(), name.c_str(), 0) != 0) return Reach::none;
        pattern = cut(pattern, '/').second;
        path = cut(path, '/').second;
    }
    return path.empty() ? Reach::on_the_way : Reach::beneath;
}

}  // namespace

Result<std::string> digest_of_sources(const Repository& repository, const ObjectId& commit, const Strings& patterns,
                                      const Globs& hidden) {
    constexpr std::string_view mode_of_link = "120000";
    const auto listing = TRY(repository.git.run({"ls-tree", "-r", "-z", "--full-tree", commit.str()}));
    Strings all = hidden.lines();
    Strings reached = all;
    bool follows_link = false;
    for (const auto entry : split(listing, '\0')) {
        const auto path = cut(entry, '\t').second;
        if (hidden.match(path)) continue;
        auto reach = Reach::none;
        for (const auto& pattern : patterns) reach = std::max(reach, reach_of(pattern, path));
        all.emplace_back(entry);
        if (reach != Reach::none) reached.emplace_back(entry);
        // The builder follows a link that is named, and copies one that merely lies in a folder.
        follows_link = follows_link || (reach == Reach::on_the_way && entry.starts_with(mode_of_link));
    }
    return digest_of(follows_link ? all : reached);
}

}  // namespace berm
