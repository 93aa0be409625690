#pragma once

// Removing, copying and walking whole trees of files, the marks of overlay layers, and scratch folders.

#include "base/files.hpp"

namespace berm {

// Removes a tree that a task may have shaped: any depth, any modes, any links. A missing path is no error.
Result<> remove_tree(const Path& path);
Result<> remove_tree(const Fd& folder, const std::string& name);

// Copies a file, link or folder, with modes and times, by reflink where the file system can. Sockets and devices are
// passed over. What is at `to` gives way as it would in an overlay: folders merge, and a whiteout removes.
Result<> copy_tree(const Path& from, const Path& to, const std::function<void()>& on_entry = {});

// Renames something that a task may have shaped, whatever its mode, and makes the folders that `to` needs.
Result<> move_tree(const Path& from, const Path& to);

// Visits everything beneath a folder without following links, and passes over what cannot be opened.
void walk_tree(const Fd& folder, const std::function<void(const std::string&, const FileStatus&)>& visit);

// Overlay file systems record a deletion as the character device 0:0, which anyone may make.
bool is_whiteout(const FileStatus& status);
Result<> make_whiteout(const Path& path);
// Whether a folder of a layer hides what the layers beneath have at its place.
bool is_opaque(const Path& folder);
bool is_opaque(const Fd& folder);
Result<> make_opaque(const Fd& folder);

// A folder that is removed with this object. The folder is locked meanwhile, so that a process in any PID namespace
// can tell whether it is stale.
class ScratchFolder {
public:
    static Result<ScratchFolder> make_in(const Path& parent);
    // Removes the scratch folders whose process is gone.
    static void remove_stale(const Path& parent);

    ScratchFolder(ScratchFolder&& other) noexcept
        : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
    ScratchFolder& operator=(ScratchFolder&&) = delete;
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder();

    [[nodiscard]] const Path& path() const { return path_; }

private:
    ScratchFolder(Path path, Fd lock) : path_(std::move(path)), lock_(std::move(lock)) {}
    Path path_;
    Fd lock_;
};

}  // namespace berm
