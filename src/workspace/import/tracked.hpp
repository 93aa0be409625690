#pragma once

#include <map>
#include <optional>

#include "workspace/index_file.hpp"

namespace berm {

struct TrackedFile {
    std::string mode;
    std::string object;
    bool sparse = false;  // not checked out, so its absence is no deletion

    bool operator==(const TrackedFile&) const = default;
};

TrackedFile tracked_file_of(const IndexFile& index, const IndexFile::Entry& entry);

// The files of a repository's start, and those that are known only from the task's commits.
class Tracked {
public:
    explicit Tracked(IndexFile start) : start_(std::move(start)) {}

    [[nodiscard]] const IndexFile& start() const { return start_; }
    void add(const Path& path, const TrackedFile& file) { added_[path] = file; }

    [[nodiscard]] std::optional<TrackedFile> find(const Path& path) const;
    [[nodiscard]] bool has_any_beneath(const Path& folder) const;
    [[nodiscard]] std::vector<Path> checked_out_beneath(const Path& folder) const;

private:
    [[nodiscard]] std::vector<Path> added_beneath(const Path& folder, std::size_t most) const;

    IndexFile start_;
    std::map<Path, TrackedFile> added_;
};

}  // namespace berm
