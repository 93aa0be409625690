#include "helpers/guest/collect/task_settings.hpp"

#include <array>

#include "base/files.hpp"
#include "base/git_text.hpp"

namespace berm::guest {
namespace {

constexpr std::array adopted_keys{"autocrlf", "eol", "filemode", "excludesfile"};

// Most tasks set none, and that spares a run of git.
bool may_set_any(const Path& file) {
    const auto text = lower_case(small_file(file));
    return std::ranges::any_of(adopted_keys, [&](const char* key) { return text.find(key) != std::string::npos; });
}

}  // namespace

std::optional<Path> place_in_collector(const protocol::OpenRepository& given, const Path& in_task) {
    for (const auto& place : given.places) {
        if (Path(place.in_task).contains(in_task)) return Path(place.in_collector) / in_task.relative_to(place.in_task);
    }
    return std::nullopt;
}

Result<> adopt_task_settings(const protocol::OpenRepository& given, const CleanGit& git) {
    const Path project = given.places.at(0).in_task;
    const Path home = given.places.at(1).in_task;
    const Path shown_home = given.places.at(1).in_collector;
    const auto pattern = fmt::format("^core[.]({})$", join({adopted_keys.begin(), adopted_keys.end()}, "|"));
    auto ignore_file = home / ".config/git/ignore";
    std::string settings;
    for (const auto& file :
         {shown_home / ".config/git/config", shown_home / ".gitconfig", top_of(given) / ".git/config"}) {
        if (!may_set_any(file)) continue;
        const auto listing = TRY(git.search_config(file, {"--get-regexp", pattern}));
        for (const auto entry : split(listing, '\0')) {
            const auto [key, value] = cut(entry, '\n');
            if (key != "core.excludesfile") {
                settings +=
                    fmt::format("{} = {}\n", cut(key, '.').second, contains(entry, '\n') ? git_quoted(value) : "true");
            } else if (value.starts_with("~/")) {
                ignore_file = home / value.substr(2);
            } else {
                ignore_file = Path(value).is_absolute() ? Path(value) : project / given.prefix / value;
            }
        }
    }
    const auto own = git.directory() / "config";
    if (!settings.empty()) TRY(write_file(own, TRY(read_file(own)) + "[core]\n" + settings));
    const auto shown = place_in_collector(given, ignore_file.normal());
    const auto rules = shown ? small_file(*shown) : "";
    return rules.empty() ? Result<>{} : write_file(git.directory() / "users-ignore", rules + "\n" + given.ignore_rules);
}

}  // namespace berm::guest
