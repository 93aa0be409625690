#include "task/result/task_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/task_tree.hpp"
#include "base/tree.hpp"
#include "remote/laptop_link.hpp"
#include "settings/lent.hpp"
#include "task/result/task_files.hpp"

namespace berm {
namespace {

// What a task's folder remembers of the memory that it was given.
struct GivenMemory {
    Path folder;

    // It has the kept path of the home that holds the memory, the memory's path within that, and the host's folder.
    [[nodiscard]] Path places_file() const { return folder / "places"; }
    [[nodiscard]] Path notes() const { return folder / "notes"; }
};

GivenMemory given_memory_of(const TaskFolder& folder) {
    return {folder.path() / "memory"};
}

struct KeptMemory {
    Fd folder;
    Path on_host;
};

// Nothing while a sandbox has the memory.
std::optional<KeptMemory> kept_memory_of(const TaskFolder& folder) {
    const auto text = contents_of(given_memory_of(folder).places_file());
    const auto places = split(text, '\0');
    if (places.size() != 3) return std::nullopt;
    const auto top = open_file(kept_path(folder, places[0]), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    auto memory = top ? open_beneath(*top, places[1], O_RDONLY | O_DIRECTORY).value_or(Fd()) : Fd();
    if (!memory) return std::nullopt;
    return KeptMemory{std::move(memory), places[2]};
}

std::size_t count_files(const Fd& folder) {
    std::size_t count = 0;
    walk_tree(folder, [&](const std::string& /*name*/, const FileStatus& entry) { count += !S_ISDIR(entry.st_mode); });
    return count;
}

agents::TextComparer comparer_of(const Project& project) {
    return {project.repository.git.program(), project.store.scratch()};
}

// Returns the notes that stay as the user has them.
Result<Strings> merge_notes(const Project& project, const MemoryChange& change) {
    const auto shelf = Shelf::around(project.host, change.on_host);
    Strings staying;
    if (!shelf) {
        for (const auto& note : change.notes) {
            if (!TRY(agents::merge_note(comparer_of(project), change.on_host, note)))
                staying.push_back(note.path.str());
        }
        return staying;
    }
    const auto* laptop = remote::laptop();
    if (laptop == nullptr) return fail("the agent's memory is the laptop's. Type `berm merge` there");
    protocol::MergeNotes request{shelf->on_laptop(change.on_host)};
    for (const auto& note : change.notes) request.notes.push_back({note.path, note.before, note.after});
    TRY(laptop->send(request));
    auto answer = TRY(laptop->receive());
    auto* merged = std::get_if<protocol::NotesMerged>(&answer);
    return merged != nullptr ? Result<Strings>(std::move(merged->staying)) : protocol::unexpected(answer);
}

}  // namespace

Result<Strings> give_memory(const TaskFolder& folder, const agents::Memory& memory, Plan& plan) {
    const auto* kept = last_where(plan.kept_in_home, [&](const Path& path) { return path.contains(memory.in_home); });
    if (kept == nullptr) return fail("the agent's preset has a memory folder that is not part of its `conversation`");
    if (exists(kept_path(folder, *kept))) return Strings{};
    const auto given = given_memory_of(folder);
    TRY(remove_tree(given.folder));
    Strings notices;
    for (const auto& note : memory.lent ? *memory.lent : agents::notes_to_give(memory.on_host, notices)) {
        TRY(place_file(given.notes() / note.path, note.content));
        plan.home_files.push_back({memory.in_home / note.path, note.content});
    }
    const auto within = memory.in_home == *kept ? Path(".") : memory.in_home.relative_to(*kept);
    TRY(place_file(given.places_file(), nul_terminated({*kept, within, memory.on_host})));
    return notices;
}

MemoryChange memory_change_of(const TaskFolder& folder) {
    const auto kept = kept_memory_of(folder);
    if (!kept) return {};
    auto now = agents::notes_in(kept->folder);
    std::map<Path, NoteChange> all;
    for (auto& note : agents::notes_at(given_memory_of(folder).notes()).files)
        all[note.path] = {note.path, std::move(note.content)};
    for (auto& note : now.files)
        all.try_emplace(note.path, NoteChange{note.path}).first->second.after = std::move(note.content);
    MemoryChange change{kept->on_host, {}, std::move(now.others)};
    for (auto& [path, note] : all) {
        // A note that can no longer be read was not removed.
        const auto hides_it = [&](const Path& other) { return other.contains(path); };
        if (note.before != note.after && std::ranges::none_of(change.refused, hides_it))
            change.notes.push_back(std::move(note));
    }
    std::erase_if(change.refused, [](const Path& path) { return path.name().starts_with('.'); });
    return change;
}

Result<Strings> changed_lines_of(const Project& project, const NoteChange& change) {
    const auto diff = TRY(comparer_of(project).run({"diff", "--no-index", "--text", "--unified=1"},
                                                   {change.before.value_or(""), change.after.value_or("")}));
    Strings lines;
    for (const auto line : split(after(diff, "\n@@"), '\n')) {
        if (!line.starts_with('\\')) lines.emplace_back(line.starts_with("@@") ? "..." : line);
    }
    // The first is the rest of a hunk's heading.
    if (!lines.empty()) lines.erase(lines.begin());
    return lines;
}

Result<bool> merge_memory(const Project& project, const Task& task) {
    const auto change = memory_change_of(task.folder);
    if (change.notes.empty()) return false;
    const auto staying = TRY(merge_notes(project, change));
    const auto given = given_memory_of(task.folder);
    Strings merged;
    for (const auto& note : change.notes) {
        if (!contains(staying, note.path.str())) {
            merged.push_back(note.path.str());
        } else {
            say(fmt::format("the note {} stays: the task removed it, but yours is not as the task saw it", note.path));
        }
        TRY(remove_tree(given.notes() / note.path));
        if (note.after) TRY(place_file(given.notes() / note.path, *note.after));
    }
    if (merged.empty()) return true;
    const auto shelf = Shelf::around(project.host, change.on_host);
    const auto folder = shelf ? shelf->on_laptop(change.on_host).str() : project.host.abbreviated(change.on_host);
    const auto report = fmt::format("merged the agent's memory into {}: {}", folder, some_of(merged));
    task.folder.log(EventKind::task, report);
    say(report);
    return true;
}

bool has_only_memory(const TaskFolder& folder) {
    const auto kept = kept_memory_of(folder);
    const auto conversation = open_file(kept_path(folder, {}).parent(), O_RDONLY | O_DIRECTORY);
    return kept && conversation && count_files(*conversation) == count_files(kept->folder);
}

}  // namespace berm
