#include "boundary/import/layer_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/files.hpp"

namespace berm {
namespace {

using namespace protocol;

constexpr std::size_t paths_per_request = 500;
// A running task's file may grow between its listing and its reading.
constexpr std::uint64_t growth_allowed = mebibytes(64).count;

bool is_plain_name(std::string_view name) {
    return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." && !contains(name, '/') &&
           !contains(name, '\0');
}

// Sends the next batch of requests when `index` starts one.
template <class Request, class Item, class PathOf>
void ask_ahead(ExportLink& exporter, const std::vector<Item>& items, std::size_t index, PathOf path_of) {
    if (index % paths_per_request != 0) return;
    Request request;
    for (auto at = index; at < std::min(items.size(), index + paths_per_request); ++at)
        request.paths.push_back(std::invoke(path_of, items[at]).str());
    exporter.send(request);
}

}  // namespace

Result<LayerReader::Listing> LayerReader::receive_listing(const Path& folder) {
    std::vector<LayerFile> files;
    while (true) {
        const auto message = TRY(exporter_.receive(limits_.silence));
        if (const auto* done = std::get_if<Done>(&message)) {
            const bool usable = done->outcome != Outcome::unreadable && entries_seen_ <= limits_.entries;
            return usable ? Listing(std::move(files)) : std::nullopt;
        }
        const auto* batch = std::get_if<Entries>(&message);
        if (batch == nullptr || batch->entries.empty()) return unexpected(message);
        for (const auto& entry : batch->entries) {
            if (!is_plain_name(entry.name) || entry.kind > EntryKind::replaced_folder)
                return fail("the export named a malformed entry");
            if (++entries_seen_ <= limits_.entries)
                files.push_back({folder / entry.name, entry.kind, entry.size, entry.modified, entry.mode});
        }
        if (entries_seen_ > 100 * limits_.entries) return fail("the export lists entries without end");
    }
}

Result<std::vector<LayerReader::Listing>> LayerReader::list(const std::vector<Path>& folders) {
    std::vector<Listing> listings;
    for (std::size_t index = 0; index < folders.size(); ++index) {
        ask_ahead<ListFolders>(exporter_, folders, index, std::identity{});
        listings.push_back(TRY(receive_listing(folders[index])));
    }
    return listings;
}

Result<std::vector<LayerFile>> LayerReader::list_files(const Path& folder, int depth) {
    std::vector<LayerFile> files;
    for (std::vector<Path> level{folder}; !level.empty() && depth-- > 0;) {
        for (const auto& listing : TRY(list(std::exchange(level, {})))) {
            for (const auto& entry : listing.value_or(std::vector<LayerFile>{})) {
                if (is_folder(entry.kind)) level.push_back(entry.path);
                if (entry.kind == EntryKind::file || entry.kind == EntryKind::executable) files.push_back(entry);
            }
        }
    }
    return files;
}

Result<bool> LayerReader::receive_content(std::uint64_t longest,
                                          const std::function<Result<>(std::string_view)>& take) {
    for (std::uint64_t received = 0;;) {
        const auto message = TRY(exporter_.receive(limits_.silence));
        if (const auto* done = std::get_if<Done>(&message)) return done->outcome == Outcome::complete;
        const auto* content = std::get_if<Content>(&message);
        if (content == nullptr || content->bytes.empty()) return unexpected(message);
        received += content->bytes.size();
        if (received > longest) return fail("a file grew past its listed size while it was read");
        TRY(take(content->bytes));
    }
}

Result<bool> LayerReader::receive_file(const LayerFile& file, const Path& path, const Fd& destination) {
    const auto parent = TRY(make_folders_beneath(destination, path.parent()));
    if (file.kind == EntryKind::link) {
        std::string text;
        const bool whole = TRY(receive_content(PATH_MAX, [&](std::string_view bytes) -> Result<> {
            text += bytes;
            return {};
        }));
        if (whole) TRY(check(symlinkat(text.c_str(), parent.get(), path.name().c_str()), "make the link", path.str()));
        return whole;
    }
    const mode_t mode = file.kind == EntryKind::executable ? 0755 : 0644;
    const auto copy = TRY(open_beneath(parent, path.name(), O_WRONLY | O_CREAT | O_EXCL, mode));
    // Growth counts against the limits, or an export could pass them by listing its files as empty.
    const auto growth =
        std::min({growth_allowed, limits_.one_file.count - file.size, limits_.all_files.count - bytes_asked_});
    std::uint64_t received = 0;
    const bool whole = TRY(receive_content(file.size + growth, [&](std::string_view bytes) {
        received += bytes.size();
        return write_all(copy.get(), bytes);
    }));
    bytes_asked_ += received - std::min(received, file.size);
    if (!whole) unlinkat(parent.get(), path.name().c_str(), 0);
    return whole;
}

Result<std::vector<Path>> LayerReader::fetch(const std::vector<LayerFile>& files, const Path& prefix,
                                             const Path& destination) {
    std::vector<Path> missed;
    std::vector<LayerFile> wanted;
    for (const auto& file : files) {
        if (file.size > limits_.one_file.count || bytes_asked_ + file.size > limits_.all_files.count) {
            missed.push_back(file.path);
        } else {
            bytes_asked_ += file.size;
            wanted.push_back(file);
        }
    }
    TRY(make_folders(destination));
    const auto top = TRY(open_file(destination, O_PATH | O_DIRECTORY));
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        ask_ahead<ReadFiles>(exporter_, wanted, index, &LayerFile::path);
        const auto& file = wanted[index];
        if (!TRY(receive_file(file, file.path.relative_to(prefix), top))) missed.push_back(file.path);
    }
    return missed;
}

}  // namespace berm
