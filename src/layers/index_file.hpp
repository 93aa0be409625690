#pragma once

// Reads and patches a layer's git index, never the user's or a task's. git reads and writes all of an index to change
// one entry, so berm gives it just the entries in question, and does the rest here.

#include <deque>
#include <set>
#include <span>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace berm {

// The bytes of a new index. Most are still in the indexes that it was made from, which must outlive it.
class IndexBytes {
public:
    [[nodiscard]] std::string str() const;
    [[nodiscard]] Result<> write_to(const Path& file) const;

private:
    friend class IndexFile;
    void borrow(std::string_view bytes);
    void add(std::string bytes) { pieces_.push_back(keep(std::move(bytes))); }
    std::string_view keep(std::string bytes) { return *own_.emplace_back(shared(std::move(bytes))); }

    Pieces pieces_;  // all but the closing hash
    std::size_t id_size_ = 0;
    std::vector<SharedText> own_;
};

class IndexFile {
public:
    struct Entry {
        std::string_view fields;  // all that comes before the path
        std::string_view path;
    };
    using Entries = std::vector<Entry>;

    // `id_size` is that of the repository's object ids.
    static Result<IndexFile> open(const Path& file, std::size_t id_size);
    // The bytes must outlive the result.
    static Result<IndexFile> parse(std::string_view bytes, std::size_t id_size);

    // Sorted by path.
    [[nodiscard]] const Entries& entries() const { return entries_; }
    [[nodiscard]] const Entry* find(std::string_view path) const;
    // The files of this name, in any folder.
    [[nodiscard]] Entries named(std::string_view name) const;

    [[nodiscard]] static bool is_submodule(const Entry& entry);
    [[nodiscard]] std::string object_of(const Entry& entry) const;

    // The bytes of an index of just these entries, which may be in any order, and repeat.
    [[nodiscard]] std::string with_only(Entries chosen) const;
    // The bytes of this index, where each of `paths` is as `patch` has it, or is gone.
    [[nodiscard]] IndexBytes patched(const std::set<Path>& paths, const IndexFile& patch) const;
    // The bytes of this index, where each entry is as the last of `parts` that has its path.
    [[nodiscard]] IndexBytes updated_from(const std::vector<IndexFile>& parts) const;

private:
    Result<Entry> take_entry(std::string_view& rest, std::uint32_t index_version);
    [[nodiscard]] IndexBytes bytes_of(const std::vector<std::span<const Entry>>& runs, std::string_view trees) const;

    MappedFile file_;
    std::size_t id_size_ = 0;
    Entries entries_;
    std::shared_ptr<std::deque<std::string>> spelled_out_;  // version 4 stores each path as a difference
    std::string_view trees_;                                // the ids of its folders, which git keeps as a cache
};

}  // namespace berm
