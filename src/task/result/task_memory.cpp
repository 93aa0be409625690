#include "task/result/task_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agents/secret_text.hpp"
#include "base/console.hpp"
#include "base/task_tree.hpp"
#include "base/tree.hpp"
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

agents::Notes notes_at(const Path& folder) {
    const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY);
    return opened ? agents::notes_in(*opened) : agents::Notes{};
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

// Git runs on copies, so that no name of the task's is on its command line. Its status only counts differences.
Result<std::string> run_on_texts(const Project& project, Strings arguments, const Strings& texts) {
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    for (const auto& text : texts) {
        arguments.push_back((scratch.path() / std::to_string(arguments.size())).str());
        TRY(write_file(arguments.back(), text));
    }
    auto done = TRY(Git::isolated(project.repository.git.program(), scratch.path()).attempt(arguments));
    if (done.status > 1) return fail("git cannot compare the agent's notes: {}", last_lines(done.errors));
    return std::move(done.output);
}

std::string with_last_newline(const std::string& text) {
    return text.empty() || text.ends_with('\n') ? text : text + "\n";
}

// False where the task removed a note that has changed on the host, which then stays.
Result<bool> merge_note(const Project& project, const Path& file, const NoteChange& change) {
    const auto hosts = exists(file) ? std::optional(TRY(read_file(file))) : std::nullopt;
    if (!change.after) {
        if (hosts && hosts != change.before) return false;
        TRY(remove_tree(file));
        return true;
    }
    auto text = *change.after;
    if (hosts && hosts != change.before) {
        text = TRY(run_on_texts(
            project, {"merge-file", "--union", "--stdout"},
            {with_last_newline(*hosts), with_last_newline(change.before.value_or("")), with_last_newline(text)}));
    }
    TRY(make_folders(file.parent(), 0700));
    TRY(replace_file(real_path(file).value_or(file), text, Durability::on_disk));
    return true;
}

}  // namespace

Result<Strings> give_memory(const TaskFolder& folder, const agents::Memory& memory, Plan& plan) {
    const auto* kept = last_where(plan.kept_in_home, [&](const Path& path) { return path.contains(memory.in_home); });
    if (kept == nullptr) return fail("the agent's preset has a memory folder that is not part of its `conversation`");
    if (exists(kept_path(folder, *kept))) return Strings{};
    const auto given = given_memory_of(folder);
    TRY(remove_tree(given.folder));
    const auto notes = notes_at(memory.on_host);
    Strings redacted;
    for (const auto& note : notes.files) {
        const auto text = agents::without_secrets(note.content);
        if (text != note.content) redacted.push_back("part of " + note.path.str());
        TRY(place_file(given.notes() / note.path, text));
        plan.home_files.push_back({memory.in_home / note.path, text});
    }
    const auto within = memory.in_home == *kept ? Path(".") : memory.in_home.relative_to(*kept);
    TRY(place_file(given.places_file(), nul_terminated({*kept, within, memory.on_host})));
    Strings notices;
    if (!redacted.empty())
        notices.push_back("left out of the agent's memory, as it may hold a secret: " + some_of(redacted));
    auto others = notes.others;
    std::erase_if(others, [](const Path& path) { return path.name().starts_with('.'); });
    if (!others.empty())
        notices.push_back("left out of the agent's memory, as it is no Markdown note: " + some_of(others));
    return notices;
}

std::string_view NoteChange::kind() const {
    if (!before) return "added";
    return after ? "changed" : "removed";
}

MemoryChange memory_change_of(const TaskFolder& folder) {
    const auto kept = kept_memory_of(folder);
    if (!kept) return {};
    auto now = agents::notes_in(kept->folder);
    std::map<Path, NoteChange> all;
    for (auto& note : notes_at(given_memory_of(folder).notes()).files)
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
    const auto diff = TRY(run_on_texts(project, {"diff", "--no-index", "--text", "--unified=1"},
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
    const auto given = given_memory_of(task.folder);
    Strings merged;
    for (const auto& note : change.notes) {
        if (TRY(merge_note(project, change.on_host / note.path, note))) {
            merged.push_back(note.path.str());
        } else {
            say(fmt::format("the note {} stays: the task removed it, but yours is not as the task saw it", note.path));
        }
        TRY(remove_tree(given.notes() / note.path));
        if (note.after) TRY(place_file(given.notes() / note.path, *note.after));
    }
    if (merged.empty()) return !change.notes.empty();
    const auto report =
        fmt::format("merged the agent's memory into {}: {}", project.host.abbreviated(change.on_host), some_of(merged));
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
