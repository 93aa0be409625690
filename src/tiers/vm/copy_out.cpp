#include "tiers/vm/copy_out.hpp"

#include <fcntl.h>

#include "base/tree.hpp"
#include "boundary/import/layer_reader.hpp"
#include "boundary/sandbox/root.hpp"

namespace berm::vm {
namespace {

using protocol::EntryKind;

constexpr std::size_t longest_path = 3500;

Result<> make_entry(const Fd& top, const LayerFile& entry) {
    if (entry.kind == EntryKind::deleted) {
        const auto parent = TRY(make_folders_beneath(top, entry.path.parent()));
        return check(mknodat(parent.get(), entry.path.name().c_str(), S_IFCHR, 0), "mark as deleted", entry.path.str());
    }
    TRY(make_folders_beneath(top, entry.path));
    if (entry.kind != EntryKind::replaced_folder) return {};
    return make_opaque(TRY(open_beneath(top, entry.path, O_RDONLY | O_DIRECTORY)));
}

// Build tools go by times, and some programs refuse a folder that others can read.
void set_time_and_mode(const Fd& top, const LayerFile& file) {
    const auto parent = open_beneath(top, file.path.parent(), O_PATH | O_DIRECTORY);
    if (!parent) return;
    set_modified(*parent, file.path.name(), file.modified);
    const mode_t mode = (file.mode & 0777) | (is_folder(file.kind) ? S_IRWXU : S_IRUSR);
    best_effort(fchmodat(parent->get(), file.path.name().c_str(), mode, AT_SYMLINK_NOFOLLOW));
}

Result<> copy_entries(LayerReader& reader, std::vector<LayerFile> level, const Path& destination,
                      std::vector<Path>& missed) {
    TRY(make_folders(destination));
    const auto top = TRY(open_file(destination, O_PATH | O_DIRECTORY));
    std::vector<LayerFile> files;
    for (std::size_t depth = 0; !level.empty(); ++depth) {
        std::vector<Path> folders;
        for (const auto& entry : std::exchange(level, {})) {
            if (depth > reader.limits().deepest_folder || entry.path.str().size() > longest_path) {
                missed.emplace_back(entry.path.str().substr(0, 60) + "...");
            } else if (is_folder(entry.kind) || entry.kind == EntryKind::deleted) {
                TRY(make_entry(top, entry));
                if (is_folder(entry.kind)) set_time_and_mode(top, entry);
                if (is_folder(entry.kind)) folders.push_back(entry.path);
            } else {
                files.push_back(entry);
            }
        }
        const auto listings = TRY(reader.list(folders));
        for (const auto& listing : listings) {
            if (!listing) missed.push_back(folders.at(&listing - listings.data()));
            if (listing) append(level, *listing);
        }
    }
    append(missed, TRY(reader.fetch(files, {}, destination)));
    for (const auto& file : files) set_time_and_mode(top, file);
    return {};
}

Result<std::vector<LayerFile>> top_entries(LayerReader& reader) {
    auto listing = TRY(reader.list({Path()})).front();
    if (!listing) return fail("the machine's disk cannot be read");
    return std::move(*listing);
}

}  // namespace

Result<std::vector<Path>> copy_export(protocol::ExportLink& exporter, const Path& destination) {
    LayerReader reader(exporter);
    std::vector<Path> missed;
    TRY(copy_entries(reader, TRY(top_entries(reader)), destination, missed));
    return missed;
}

Path note_of_missed(const Path& destination) {
    return destination / "missed";
}

Result<> copy_state(protocol::ExportLink& exporter, const Path& destination, const Strings& more, Duration patience) {
    TRY(remove_tree(destination));
    LayerReader reader(exporter, {.silence = patience});
    const auto tops = TRY(top_entries(reader));
    std::vector<Path> missed;
    const auto copy = [&](const std::function<bool(const Path&)>& is_wanted) {
        auto wanted = tops;
        std::erase_if(wanted,
                      [&](const LayerFile& top) { return !is_wanted(top.path) || top.kind == EntryKind::link; });
        return copy_entries(reader, wanted, destination, missed);
    };
    const confine::State on_disk;
    TRY(copy([&](const Path& top) { return top == on_disk.changes(); }));
    if (!is_real_folder(destination / on_disk.changes()))
        return fail("the machine's disk has lost the project's layer");
    // Temporary files are wanted only for the worktrees that may be among them.
    const bool has_worktrees = exists(destination / on_disk.changes() / ".git/worktrees");
    TRY(copy([&](const Path& top) {
        return top == on_disk.home() || contains(more, top.str()) ||
               (top.str().starts_with("share") && !contains(top.str(), '-')) ||
               (has_worktrees && (top == on_disk.tmp() || top == on_disk.var_tmp()));
    }));
    return replace_file(note_of_missed(destination), missed.empty() ? "" : some_of(names_of(missed)),
                        Durability::cached);
}

}  // namespace berm::vm
