#pragma once

// The git data that berm gives this helper when it is asked. The helper itself can run no program and open no file.

#include "base/process.hpp"
#include "protocol/review_messages.hpp"

namespace berm::review {

constexpr std::string_view gitlink_mode = "160000";

// A stretch of history: what `tip` has beyond `base`.
struct Range {
    std::string base;
    std::string tip;
};

// One repository: the project's, or a submodule's.
class GitData {
public:
    using About = protocol::AskGit::About;

    explicit GitData(protocol::ReviewLink::Peer berm) : berm_(std::move(berm)) {}

    Result<> stream(About about, Strings objects, const ChunkHandler& take) const;
    [[nodiscard]] Result<std::string> read(About about, Strings objects) const;
    // Nothing where the submodule is not checked out, or lacks one of the two commits.
    [[nodiscard]] Result<std::optional<GitData>> submodule(const Path& path, const Range& range) const;

private:
    protocol::ReviewLink::Peer berm_;
    std::uint32_t number_ = 0;
    std::shared_ptr<std::uint32_t> last_number_ = std::make_shared<std::uint32_t>();
};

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
// Hands over the objects in order, one at a time, from a fixed number of git processes. An empty id gives "".
Result<> read_objects(const GitData& git, const Strings& objects, const TakeObject& take);

}  // namespace berm::review
