#include "tiers/vm/copy_out.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include "base/files.hpp"
#include "workspace/import/layer_reader.hpp"

namespace berm::vm {
namespace {

using protocol::EntryKind;

Result<std::vector<LayerFile>> entries_in(LayerReader& reader, const std::vector<Path>& folders) {
    std::vector<LayerFile> entries;
    for (const auto& listing : TRY(reader.list(folders))) {
        if (!listing) return fail("a folder of the machine's disk cannot be read, or has too many entries");
        append(entries, *listing);
    }
    return entries;
}

Result<> make_entry(const Fd& top, const LayerFile& entry) {
    if (entry.kind == EntryKind::deleted) {
        const auto parent = TRY(make_folders_beneath(top, entry.path.parent()));
        return check(mknodat(parent.get(), entry.path.name().c_str(), S_IFCHR, 0), "mark as deleted", entry.path.str());
    }
    TRY(make_folders_beneath(top, entry.path));
    if (entry.kind != EntryKind::replaced_folder) return {};
    const auto folder = TRY(open_beneath(top, entry.path, O_RDONLY | O_DIRECTORY));
    return check(fsetxattr(folder.get(), "user.overlay.opaque", "y", 1, 0), "mark as replaced", entry.path.str());
}

// Build tools go by times, and some programs refuse a folder that others can read.
void set_time_and_mode(const Fd& top, const LayerFile& file) {
    const auto parent = open_beneath(top, file.path.parent(), O_PATH | O_DIRECTORY);
    if (!parent) return;
    set_modified(*parent, file.path.name(), file.modified);
    const mode_t mode = (file.mode & 0777) | (is_folder(file.kind) ? S_IRWXU : S_IRUSR);
    best_effort(fchmodat(parent->get(), file.path.name().c_str(), mode, AT_SYMLINK_NOFOLLOW));
}

}  // namespace

Result<> copy_out(protocol::Link& exporter, const std::vector<Path>& paths, const Path& destination) {
    LayerReader reader(exporter);
    TRY(make_folders(destination));
    const auto top = TRY(open_file(destination, O_PATH | O_DIRECTORY));
    std::vector<LayerFile> level;
    for (const auto& path : paths) {
        for (const auto& entry : entries_in(reader, {path.parent()}).value_or(std::vector<LayerFile>{})) {
            if (entry.path == path) level.push_back(entry);
        }
    }
    std::vector<LayerFile> files;
    for (std::size_t depth = 0; !level.empty(); ++depth) {
        if (depth > reader.limits().deepest_folder)
            return fail("a folder of the machine's disk is nested too deep to keep");
        std::vector<Path> folders;
        for (const auto& entry : level) {
            if (is_folder(entry.kind)) folders.push_back(entry.path);
            if (is_folder(entry.kind) || entry.kind == EntryKind::deleted) {
                TRY(make_entry(top, entry));
                if (is_folder(entry.kind)) set_time_and_mode(top, entry);
            } else {
                files.push_back(entry);
            }
        }
        level = TRY(entries_in(reader, folders));
    }
    const auto missed = TRY(reader.fetch(files, {}, destination));
    if (!missed.empty()) return fail("these are too large to take from the machine: {}", some_of(names_of(missed)));
    for (const auto& file : files) set_time_and_mode(top, file);
    return {};
}

}  // namespace berm::vm
