#include "laptop/git/note.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/tree.hpp"
#include "git/history.hpp"
#include "laptop/rig_names.hpp"

namespace berm::laptop {
namespace {

constexpr std::string_view note_format = "berm rig note 1";

// A name for files and refs.
std::string key_of(const Host& host, const std::string& rig) {
    const auto name = first_name_of(host, rig);
    const bool is_plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
    return is_plain && name.size() < 64 ? name : digest_of({name});
}

Path notes_folder(const Host& host) {
    return host.data / "rigs/notes";
}

std::string inode_of(const Path& folder) {
    return std::to_string(status_of(folder).value_or(FileStatus{}).st_ino);
}

// After the format, each field is a name, a space and a value, and ends with a NUL.
std::string as_text(const Note& note) {
    std::string text(note_format);
    const auto add = [&](std::string_view name, std::string_view value) {
        (text += '\0') += fmt::format("{} {}", name, value);
    };
    add("rig", note.rig);
    add("repository", note.common_directory.str());
    add("inode", note.inode);
    add("salt", note.salt);
    add("series", note.series);
    add("listing", std::to_string(note.listing));
    for (const auto& lines : note.hidden) add("hide", join(lines, "\n"));
    for (const auto& path : note.with) add("with", path);
    for (const auto& name : note.tasks) add("task", name);
    return text + '\0';
}

// A note that cannot be read is an error, since it may say what to hide.
Result<Note> read_note(const Path& folder) {
    const auto text = TRY(read_file(folder / "note"));
    if (cut(text, '\0').first != note_format || !text.ends_with('\0'))
        return fail("{} is damaged, or a later berm's. Remove it, and give --hide again where you used it",
                    folder / "note");
    Note note{.folder = folder};
    for (const auto field : split(text, '\0')) {
        const auto [name, value] = cut(field, ' ');
        if (name == "rig") note.rig = value;
        if (name == "repository") note.common_directory = value;
        if (name == "inode") note.inode = value;
        if (name == "salt") note.salt = value;
        if (name == "series") note.series = value;
        if (name == "listing") note.listing = parse_unsigned(value).value_or(0);
        if (name == "with") note.with.emplace_back(value);
        if (name == "task") note.tasks.emplace_back(value);
        if (const auto lines = split(value, '\n'); name == "hide") note.hidden.emplace_back(lines.begin(), lines.end());
    }
    return note;
}

// An inode may be used again, so the repository must also have what was sent from it.
bool was_moved_to(const Note& note, const Repository& repository) {
    if (note.inode != inode_of(repository.common_directory) || exists(note.common_directory)) return false;
    const auto sent = remote::Manifest::load(note.manifest_file()).objects();
    return std::ranges::any_of(sent, [&](const std::string& id) {
        return find_commit(repository.git, id).value_or(std::nullopt).has_value();
    });
}

Path folder_of_note(const Path& rigs_folder, const Repository& repository) {
    auto own = rigs_folder / digest_of({repository.common_directory.str()});
    for (const auto& name : exists(own) ? Strings{} : names_in(rigs_folder)) {
        const auto other = read_note(rigs_folder / name);
        if (other && was_moved_to(*other, repository) && move_tree(other->folder, own)) break;
    }
    return own;
}

}  // namespace

Result<Note> Note::open(const Host& host, const std::string& rig, const Repository& repository) {
    const auto folder = folder_of_note(notes_folder(host) / key_of(host, rig), repository);
    if (exists(folder / "note")) {
        auto note = TRY(read_note(folder));
        // A command without --on goes by the name that was used last.
        if (note.rig == rig) return note;
        TRY(note.change([&](Note& fresh) -> Result<> {
            fresh.rig = rig;
            return {};
        }));
        return note;
    }
    Note note{rig, folder, repository.common_directory, inode_of(repository.common_directory), random_hex(16)};
    TRY(make_folders(folder, 0700));
    TRY(note.change([](Note& /*fresh*/) { return Result<>{}; }));
    return note;
}

std::vector<Note> Note::all_on(const Host& host, const Repository& repository) {
    std::vector<Note> notes;
    for (const auto& key : names_in(notes_folder(host))) {
        if (auto note = read_note(folder_of_note(notes_folder(host) / key, repository)))
            notes.push_back(std::move(*note));
    }
    return notes;
}

Result<> Note::change(const std::function<Result<>(Note&)>& edit) {
    const auto lock = TRY(locked_file(folder / "note-lock"));
    const bool is_stored = exists(folder / "note");
    if (is_stored) *this = TRY(read_note(folder));
    const auto before = as_text(*this);
    TRY(edit(*this));
    const auto text = as_text(*this);
    return is_stored && text == before ? Result<>{} : replace_file(folder / "note", text, Durability::on_disk);
}

std::string Note::ref_prefix() const {
    return fmt::format("refs/berm-rigs/{}/", folder.parent().name());
}

}  // namespace berm::laptop
