#include "task/result/agent_edits.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

Path given_digests_file(const TaskFolder& folder) {
    return folder.path() / "agent-files-given";
}

}  // namespace

Result<> note_agent_files(const TaskFolder& folder, const std::vector<PlannedFile>& given) {
    std::string listing;
    for (const auto& file : given) listing += fmt::format("{} {}", digest_of({file.content}), file.path) + '\0';
    return given.empty() ? remove_tree(given_digests_file(folder)) : write_file(given_digests_file(folder), listing);
}

Result<std::optional<std::string>> keep_agent_edits(const TaskFolder& folder, const Path& layer,
                                                    const std::vector<Path>& others) {
    constexpr off_t largest = 1 << 20;
    const auto listing = contents_of(given_digests_file(folder));
    std::map<Path, std::string_view> digests;
    for (const auto line : split(listing, '\0')) digests.emplace(cut(line, ' ').second, cut(line, ' ').first);
    for (const auto& path : others) digests.try_emplace(path);
    if (digests.empty()) return std::nullopt;
    const auto top = TRY(open_file(layer, O_PATH | O_DIRECTORY));
    const auto place = folder.path() / "agent-files";
    Strings edited;
    for (const auto& [path, digest] : digests) {
        const auto file = open_beneath(top, path, O_RDONLY | O_NONBLOCK);
        const auto status = file ? status_of(*file, "") : std::nullopt;
        if (!status || !S_ISREG(status->st_mode) || status->st_size > largest) continue;
        const auto text = TRY(read_all(file->get()));
        if (digest_of({text}) == digest) continue;
        TRY(place_file(place / path, text));
        edited.push_back(path.str());
    }
    if (edited.empty()) return std::nullopt;
    return std::optional(
        fmt::format("the agent's ignored files change neither yours nor the next sandbox's. Its versions are in {} "
                    "until `berm rm`: {}",
                    place, some_of(edited)));
}

}  // namespace berm
