#include "transfer/unpacker.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"

namespace berm::transfer {

using protocol::Put;

bool is_plain_path(std::string_view path) {
    const auto parts = split(path, '/');
    return !parts.empty() && !contains(parts, ".") && !contains(parts, "..") && !contains(path, '\0') &&
           join({parts.begin(), parts.end()}, "/") == path;
}

Result<> Unpacker::take(const protocol::TreeMessage& message) {
    if (const auto* content = std::get_if<protocol::Content>(&message); content != nullptr && file_)
        return write_all(file_.get(), content->bytes);
    close_file();
    if (const auto* entry = std::get_if<Put>(&message)) return put(*entry);
    if (std::holds_alternative<protocol::Done>(message)) return {};
    return protocol::unexpected(message);
}

void Unpacker::close_file() {
    if (file_ && !is_copy_) set_modified(parent_, name_, modified_);
    file_.close();
}

Result<> Unpacker::put(const Put& entry) {
    const auto whole = place_.str() + (place_.empty() || entry.path.empty() ? "" : "/") + entry.path;
    if (!is_plain_path(whole) || entry.kind > Put::Kind::whiteout) return fail("a tree has a malformed entry");
    const Path path = whole;
    const bool is_layered =
        std::ranges::any_of(layered_, [&](const Path& layer) { return layer.contains(path.parent()); });
    parent_ = TRY(make_folders_beneath(top_, path.parent()));
    name_ = path.name();
    modified_ = entry.modified;

    const auto present = status_of(parent_, name_);
    const bool merges = present && S_ISDIR(present->st_mode) && entry.kind == Put::Kind::folder;
    if (is_copy_ && merges) return {};
    if (is_copy_ && present && !is_whiteout(*present) && (S_ISDIR(present->st_mode) || entry.kind == Put::Kind::folder))
        return fail("{} is there already, and a folder and a file cannot replace each other", whole);
    if (present && !S_ISDIR(present->st_mode)) {
        TRY(check(unlinkat(parent_.get(), name_.c_str(), 0), "replace", whole));
    } else if (present && !merges) {
        TRY(remove_tree(parent_, name_));
    }
    switch (entry.kind) {
        case Put::Kind::file:
            file_ = TRY(open_beneath(parent_, name_, O_WRONLY | O_CREAT | O_EXCL, 0600));
            TRY(check(fchmod(file_.get(), (entry.mode & 0777) | S_IRUSR), "set the mode of", whole));
            return write_all(file_.get(), entry.bytes);
        case Put::Kind::link:
            TRY(check(symlinkat(entry.bytes.c_str(), parent_.get(), name_.c_str()), "make the link", whole));
            if (!is_copy_) set_modified(parent_, name_, modified_);
            return {};
        case Put::Kind::folder:
        case Put::Kind::new_folder: {
            if (!merges) TRY(check(mkdirat(parent_.get(), name_.c_str(), 0700), "make the folder", whole));
            const auto folder = TRY(open_beneath(parent_, name_, O_RDONLY | O_DIRECTORY));
            if (entry.kind == Put::Kind::new_folder && is_layered) TRY(make_opaque(folder));
            return check(fchmod(folder.get(), (entry.mode & 0777) | S_IRWXU), "set the mode of", whole);
        }
        case Put::Kind::whiteout:
            if (is_layered) return check(mknodat(parent_.get(), name_.c_str(), S_IFCHR, 0), "mark as deleted", whole);
            break;
        case Put::Kind::removed:
            break;
    }
    return {};
}

Result<> replay(const Fd& file, const Sink& sink) {
    protocol::FrameReader frames;
    for (std::string piece; !(piece = TRY(read_some(file.get()))).empty();) {
        frames.feed(piece);
        while (const auto message = TRY(frames.next<protocol::TreeMessage>())) {
            TRY(sink(*message));
            if (std::holds_alternative<protocol::Done>(*message)) return {};
        }
    }
    return fail("a stored tree is cut short");
}

}  // namespace berm::transfer
