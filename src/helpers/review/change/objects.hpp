#pragma once

#include "helpers/review/git_data.hpp"

// Reads a stretch of history with a fixed number of git processes.
namespace berm::review::change {

constexpr std::size_t largest_object = 16U << 20U;

struct TreeEntry {
    std::string mode;
    std::string object;  // empty where there is no such entry

    [[nodiscard]] bool is_blob() const { return !object.empty() && mode != gitlink_mode; }
};

struct RawChange {
    Path path;
    std::vector<TreeEntry> before;  // one for each parent
    TreeEntry after;
    std::string commit;
};
using TakeChange = std::function<void(RawChange)>;

Result<> list_changes(const GitData& git, const Range& work, const TakeChange& take);
// What each commit has that none of its parents has.
Result<> list_changes(const GitData& git, const Strings& commits, const TakeChange& take);

// Nothing for an object that is missing, too large, or past the bytes or the time that one call may take.
using TakeObject = std::function<void(std::size_t index, std::optional<std::string_view> bytes)>;
// In order, and one at a time. An empty name gives an empty text.
Result<> read_objects(const GitData& git, const Strings& objects, const TakeObject& take);

}  // namespace berm::review::change
