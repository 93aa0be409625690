#include "layers/import/filtered_files.hpp"

#include <fcntl.h>

#include "base/tree.hpp"

namespace berm {
namespace {

using protocol::EntryKind;

// Fetches and stores files that have one filter. Without `filter`, it only works out their ids as they are.
Result<std::vector<Change>> hash_files(const ImportContext& context, const std::vector<LayerFile>& files,
                                       const std::optional<std::string>& filter) {
    const auto folder = TRY(ScratchFolder::make_in(context.scratch));
    const auto top = folder.path() / "files";
    const auto missed = TRY(context.reader.fetch(files, context.prefix(), top));
    if (!missed.empty())
        context.report.leave_behind("not on the branch, as unreadable or too large: " + some_of(names_of(missed)));
    std::vector<Change> changes;
    std::string paths;
    for (const auto& file : files) {
        const auto path = file.path.relative_to(context.prefix());
        if (contains(missed, file.path)) continue;
        changes.push_back({'M', path, file.kind == EntryKind::executable ? "100755" : "100644"});
        paths += git_quoted(path.str()) + "\n";
    }
    if (filter) TRY(write_file(folder.path() / "attributes", fmt::format("* filter={}\n", *filter)));
    const auto git = context.repository.git.with_work_tree(top)
                         .with_index(folder.path() / "none")
                         .with_settings({{"core.attributesfile", (folder.path() / "attributes").str()}});
    const auto listing = TRY(git.run({"hash-object", filter ? "-w" : "--no-filters", "--stdin-paths"}, paths));
    const auto ids = split(listing, '\n');
    if (ids.size() != changes.size()) return fail("git hash-object passed over a file");
    for (std::size_t at = 0; at < ids.size(); ++at) changes[at].object = ids[at];
    if (filter) TRY(check_stored(context.repository, {ids.begin(), ids.end()}));
    return changes;
}

}  // namespace

Result<std::vector<Change>> store_filtered(const ImportContext& context, const std::vector<protocol::PathNote>& notes) {
    const auto& config = context.repository.config;
    std::map<std::string, std::vector<LayerFile>> by_filter;
    for (const auto& note : notes) {
        if (note.why != protocol::LeftOut::filtered) continue;
        if (!config.filters().contains(note.filter)) return fail("the collector named an unknown filter");
        // Among the fetched files, it would choose the filter of the others.
        if (Path(note.path).name() == ".gitattributes") {
            context.report.leave_behind("not on the branch, since it has a git filter: " + note.path);
            continue;
        }
        by_filter[note.filter].push_back(
            {context.prefix() / note.path, note.is_executable ? EntryKind::executable : EntryKind::file, note.size});
    }
    std::vector<Change> stored;
    Strings unfiltered;
    for (const auto& [filter, files] : by_filter) {
        if (!config.blocked_filters().contains(filter)) {
            append(stored, TRY(hash_files(context, files, filter)));
            continue;
        }
        for (const auto& file : TRY(hash_files(context, files, std::nullopt))) {
            const auto before = TRY(context.repository.git.ask(
                {"rev-parse", "--verify", "--quiet", fmt::format("{}:{}", context.start, file.path)}));
            if (trim(before.value_or("")) != file.object) unfiltered.push_back(file.path.str());
        }
    }
    if (!unfiltered.empty()) {
        context.report.leave_behind(
            "not on the branch, since their git filter is set only in this repository's "
            "configuration and may not run (set it with `git config --global`): " +
            some_of(unfiltered));
    }
    return stored;
}

// git-lfs stores each under its true hash.
Result<> import_lfs_objects(const ImportContext& context) {
    if (!context.repository.config.has_lfs()) return {};
    const auto store = context.prefix() / ".git/lfs/objects";
    auto objects = TRY(context.reader.list_files(store, 3));
    std::erase_if(objects, [&](const LayerFile& object) {
        return exists(context.repository.common_directory / "lfs/objects" / object.path.relative_to(store));
    });
    const auto fetched = context.scratch / "lfs";
    const auto missed = TRY(context.reader.fetch(objects, store, fetched));
    if (!missed.empty())
        context.report.leave_behind("LFS objects are too large to import: " + some_of(names_of(missed)));
    for (const auto& object : objects) {
        if (contains(missed, object.path)) continue;
        const auto content = TRY(open_file(fetched / object.path.relative_to(store), O_RDONLY));
        TRY(output_of(TRY(context.repository.git.start({"lfs", "clean"}, content)).finish(), "lfs clean"));
    }
    return remove_tree(fetched);
}

}  // namespace berm
