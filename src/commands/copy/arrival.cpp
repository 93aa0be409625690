#include "commands/copy/arrival.hpp"

#include <fcntl.h>

namespace berm::cli {
namespace {

constexpr const char* arriving_name = "tree";
constexpr std::uint64_t most_arriving = 1'000'000;
constexpr std::uint64_t room_for_an_entry = 4096;
constexpr std::size_t longest_arriving_path = 2048;
constexpr std::size_t most_left_out = 1000;

// Fails where a folder would meet something else. A link of the host's is never written through.
Result<> find_replaced(const Path& from, const Path& to, Strings& replaced) {
    const auto present = status_of(to);
    if (!present) return {};
    if (is_real_folder(from) != S_ISDIR(present->st_mode))
        return refuse("{} is in the way, since a folder and a file or link cannot replace each other", to);
    if (!S_ISDIR(present->st_mode)) replaced.push_back(to.str());
    for (const auto& name : is_real_folder(from) ? names_in(from) : Strings{})
        TRY(find_replaced(from / name, to / name, replaced));
    return {};
}

// Each path comes once, so one that is there already has a twin on a disk that ignores case.
bool would_replace_twin(const Fd& scratch, const protocol::Put& entry) {
    if (!transfer::is_plain_path(entry.path)) return false;
    const auto path = Path(arriving_name) / entry.path;
    const auto folder = open_beneath(scratch, path.parent(), O_PATH | O_DIRECTORY);
    const auto present = folder ? status_of(*folder, path.name()) : std::nullopt;
    return present && !(S_ISDIR(present->st_mode) && entry.kind == protocol::Put::Kind::folder);
}

Result<> move_into_place(const Path& from, const Path& to) {
    if (!is_real_folder(from) || !is_real_folder(to)) return check(rename(from.c_str(), to.c_str()), "write", to.str());
    for (const auto& name : names_in(from)) TRY(move_into_place(from / name, to / name));
    return {};
}

}  // namespace

// A ".." after a name could climb out of wherever another link leads.
bool stays_in_tree(const Path& path, std::string_view target) {
    auto depth = std::ranges::count(path.str(), '/');
    bool has_descended = false;
    for (const auto part : split(target, '/')) {
        if (part == ".." && (has_descended || --depth < 0)) return false;
        has_descended = has_descended || (part != ".." && part != ".");
    }
    return !target.empty() && !target.starts_with('/') && !contains(target, '\0');
}

Arrival::Arrival(const Fd& scratch, std::uint64_t room)
    : scratch_(scratch), unpacker_(scratch, arriving_name), room_(room), umask_(umask(0)) {
    umask(umask_);
}

Result<> Arrival::count(std::uint64_t bytes) {
    if (bytes > room_ || entries_ > most_arriving)
        return fail("the copy has over a million files, or would take over half of the free disk. Copy a part of it");
    room_ -= bytes;
    return {};
}

Result<> Arrival::take(protocol::TreeMessage message) {
    using protocol::Put;
    is_whole_ = std::holds_alternative<protocol::Done>(message);
    if (const auto* content = std::get_if<protocol::Content>(&message)) TRY(count(content->bytes.size()));
    if (auto* entry = std::get_if<Put>(&message)) {
        ++entries_;
        TRY(count(room_for_an_entry + entry->bytes.size()));
        if (entry->path.size() > longest_arriving_path) return fail("a path in the copy is too long");
        const bool is_link = entry->kind == Put::Kind::link;
        if (is_link && entry->path.empty())
            return refuse("that is a link to {}. Name its target", entry->bytes.substr(0, 200));
        // git would run what the settings and hooks in such a folder name, as soon as a prompt or an editor looks.
        const auto lowered = lower_case(entry->path);
        const auto parts = split(lowered, '/');
        const auto git_directory = std::ranges::find(parts, ".git");
        is_skipping_ = git_directory != parts.end() || (is_link && !stays_in_tree(entry->path, entry->bytes));
        if (is_skipping_ && parts.end() - git_directory <= 1 && left_out_.size() < most_left_out)
            left_out_.push_back(entry->path);
        if (!is_skipping_ && !parts.empty() && parts.back() == "head") with_head_.push_back(Path(entry->path).parent());
        if (would_replace_twin(scratch_, *entry))
            return refuse("nothing was copied, since this disk takes {} and another name in the copy for one",
                          entry->path);
        entry->mode = static_cast<std::uint16_t>(entry->mode & ~umask_);
        entry->modified = std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
    }
    return is_skipping_ && !is_whole_ ? Result<>{} : unpacker_.take(message);
}

// git also takes a folder of any name for a repository, if it has these parts.
Result<> Arrival::leave_out_git_directories(const Path& tree) {
    for (const auto& folder : with_head_) {
        const auto has = [&](const char* name) { return exists(tree / folder / name); };
        if (!has("HEAD") || !(has("commondir") || (has("objects") && has("refs")))) continue;
        if (folder.empty())
            return refuse(
                "that is a git directory, whose settings could make your git run the task's programs. Copy single "
                "files of it");
        TRY(remove_tree(tree / folder));
        if (left_out_.size() < most_left_out) left_out_.push_back(folder.str());
    }
    return {};
}

Result<Strings> Arrival::receive(const Path& destination, Replaces replaces,
                                 const std::function<Result<>(const transfer::Sink&)>& send) {
    const auto present = status_of(destination);
    if (present && !S_ISDIR(present->st_mode) && !S_ISREG(present->st_mode))
        return refuse("{} is a link or a device, and berm writes through neither. Name another place", destination);
    if (contains(split(lower_case(destination.str()), '/'), ".git"))
        return refuse("{} would give a task a git directory of the host's to write. Name another place", destination);
    const auto around = is_real_folder(destination) ? destination : destination.parent();
    TRY(make_folders(around));
    const auto scratch = TRY(ScratchFolder::make_in(around));
    const auto opened = TRY(open_file(scratch.path(), O_PATH | O_DIRECTORY));
    Arrival arrival(opened, TRY(free_space(scratch.path())) / 2);
    TRY(send([&](const protocol::TreeMessage& message) { return arrival.take(message); }));

    const auto tree = scratch.path() / arriving_name;
    if (!arrival.is_whole_) return fail("the copy was cut short, so nothing was written");
    if (!exists(tree)) return fail("there is no file or folder at that path");
    TRY(arrival.leave_out_git_directories(tree));
    Strings replaced;
    TRY(find_replaced(tree, destination, replaced));
    // The task chose these names.
    if (is_real_folder(tree) && !replaced.empty() && replaces != Replaces::any_file)
        return refuse("nothing was copied, since that would replace {}. --force replaces them", some_of(replaced));
    TRY(move_into_place(tree, destination));
    return std::move(arrival.left_out_);
}

}  // namespace berm::cli
