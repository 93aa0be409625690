#include "layers/setup_layer.hpp"

#include "base/tree.hpp"

namespace berm {
namespace {

bool is_only_copied(const Path& layer, const Path& file) {
    const auto mark = status_of(layer / copy_mark);
    const auto status = status_of(file);
    return mark && status &&
           std::pair{status->st_ctim.tv_sec, status->st_ctim.tv_nsec} <
               std::pair{mark->st_mtim.tv_sec, mark->st_mtim.tv_nsec};
}

// Each path goes into new folders, since the overlay may have marked the old ones as replacing what is beneath them.
Result<> move_untracked(const Path& layer, const Path& folder, const std::vector<Path>& source,
                        std::vector<Path>& roots, std::vector<Path>& touched) {
    chmod((layer / "project" / folder).c_str(), S_IRWXU);
    for (const auto& name : names_in(layer / "project" / folder)) {
        const auto path = folder / name;
        const auto written = layer / "project" / path;
        if (name == ".git" || is_whiteout(status_of(written).value_or(FileStatus{}))) continue;
        if (const auto tracked = find_in_layers(source, path); !tracked) {
            TRY(move_tree(written, layer / "files" / path));
            roots.push_back(path);
        } else if (is_real_folder(*tracked) && is_real_folder(written)) {
            TRY(move_untracked(layer, path, source, roots, touched));
        } else if (!is_only_copied(layer, written)) {
            touched.push_back(Path("/") / path);
        }
    }
    return {};
}

}  // namespace

std::optional<Path> find_in_layers(const std::vector<Path>& layers, const Path& path) {
    for (const auto& layer : layers) {
        const auto status = status_of(layer / path);
        if (!status || real_path((layer / path).parent()).value_or("") != (layer / path).parent()) continue;
        return is_whiteout(*status) ? std::nullopt : std::optional(layer / path);
    }
    return std::nullopt;
}

Result<> keep_untracked(const Path& layer, const std::vector<Path>& source) {
    std::vector<Path> roots;
    std::vector<Path> touched;
    TRY(make_folders(layer / "files"));
    TRY(move_untracked(layer, {}, source, roots, touched));
    // A hard link copies a tracked file up, and its content can then be read under another name.
    TRY(write_file(layer / "read", TRY(read_file(layer / "read")) + nul_terminated(touched)));
    TRY(remove_tree(layer / "project"));
    return write_file(layer / "roots", nul_terminated(roots));
}

std::vector<Path> roots_of_setup(const Path& layer) {
    const auto listed = contents_of(layer / "roots");
    const auto names = split(listed, '\0');
    return {names.begin(), names.end()};
}

bool would_shadow(const std::vector<Path>& roots, const std::vector<Path>& source) {
    std::set<Path> folders;
    for (const auto& root : roots) {
        if (find_in_layers(source, root)) return true;
        for (auto folder = root.parent(); !folder.empty() && folders.insert(folder).second; folder = folder.parent()) {
            if (const auto tracked = find_in_layers(source, folder); tracked && !is_real_folder(*tracked)) return true;
        }
    }
    return false;
}

Result<> note_files_read(const Path& layer, const Strings& paths) {
    std::vector<Path> marked;
    marked.reserve(paths.size());
    for (const auto& path : paths) marked.push_back(Path("/") / path);
    return write_file(layer / "read", nul_terminated(marked));
}

Result<> note_source(const Path& layer, const Repository& repository, const ObjectId& commit) {
    // A later commit is compared with this one, which may never get into the user's repository.
    if (repository.temporary_objects) TRY(copy_tree(repository.temporary_objects->path(), layer / "objects"));
    return write_file(layer / "source", commit.str());
}

bool is_stale_for(const Path& layer, const Repository& repository, const ObjectId& commit, SetupFor use) {
    const auto git = exists(layer / "objects")
                         ? repository.git.with_objects(layer / "objects", repository.object_folders())
                         : repository.git;
    const auto source = ObjectId::parse(contents_of(layer / "source"));
    const auto changes =
        source ? changes_between(git, *source, commit, Listing::files_and_folders) : Failure(source.error());
    if (!changes) return true;
    const auto listed = changes->empty() ? "" : read_file(layer / "read").value_or("/");
    const auto names = split(listed, '\0');
    const std::set<Path> read(names.begin(), names.end());
    const auto was_read = [&](const Path& path) { return read.contains(Path("/") / path); };
    return std::ranges::any_of(*changes, [&](const Change& change) {
        // A link is followed without being opened.
        if (change.old_mode == link_mode || was_read({})) return true;
        // Attributes decide the bytes that other files are checked out with.
        if (use == SetupFor::verdict &&
            (change.mode != change.old_mode || was_read(".git") || change.path.name() == ".gitattributes"))
            return true;
        if (change.kind != 'M' && was_read(change.path.parent() / ".")) return true;
        // A folder itself counts as read when it was moved.
        auto path = change.path;
        while (!path.empty() && !was_read(path)) path = path.parent();
        return !path.empty() && (change.kind != 'A' || path != change.path);
    });
}

Result<std::vector<Path>> drop_roots(const Path& layer, const std::function<bool(const Path&, bool)>& is_unwanted) {
    std::vector<Path> kept;
    std::vector<Path> dropped;
    for (const auto& root : roots_of_setup(layer))
        (is_unwanted(root, is_real_folder(layer / "files" / root)) ? dropped : kept).push_back(root);
    for (const auto& root : dropped) TRY(remove_tree(layer / "files" / root));
    TRY(write_file(layer / "roots", nul_terminated(kept)));
    return dropped;
}

}  // namespace berm
