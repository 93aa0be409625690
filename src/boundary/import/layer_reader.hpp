#pragma once

// Receives a task's files from a sandbox, on the host. The sender is not trusted: every name is checked, and
// every size is held to what was listed and to the limits.

#include "protocol/collector_messages.hpp"
#include "protocol/quarantine_messages.hpp"

namespace berm {

using protocol::ImportLimits;

struct LayerFile {
    Path path;
    protocol::EntryKind kind{};
    std::uint64_t size = 0;
    std::int64_t modified = 0;
    std::uint16_t mode = 0;
};

constexpr bool is_folder(protocol::EntryKind kind) {
    return kind == protocol::EntryKind::folder || kind == protocol::EntryKind::replaced_folder;
}

class LayerReader {
public:
    explicit LayerReader(protocol::ExportLink& exporter, ImportLimits limits = {})
        : exporter_(exporter), limits_(limits) {}

    [[nodiscard]] const ImportLimits& limits() const { return limits_; }

    // For each folder its entries, or nothing where it could not be read or is past the limit on entries.
    using Listing = std::optional<std::vector<LayerFile>>;
    Result<std::vector<Listing>> list(const std::vector<Path>& folders);
    // Every file beneath a folder, down to `depth` levels.
    Result<std::vector<LayerFile>> list_files(const Path& folder, int depth);

    // Writes each file beneath `destination`, at its path less `prefix`. Returns those that did not come.
    Result<std::vector<Path>> fetch(const std::vector<LayerFile>& files, const Path& prefix, const Path& destination);

private:
    Result<Listing> receive_listing(const Path& folder);
    // False if the content did not come whole.
    Result<bool> receive_content(std::uint64_t longest, const std::function<Result<>(std::string_view)>& take);
    Result<bool> receive_file(const LayerFile& file, const Path& path, const Fd& destination);

    protocol::ExportLink& exporter_;
    ImportLimits limits_;
    std::uint64_t entries_seen_ = 0;
    std::uint64_t bytes_asked_ = 0;
};

}  // namespace berm
