#include "agents/note_merge.hpp"

#include "base/tree.hpp"
#include "boundary/git/git.hpp"

namespace berm::agents {
namespace {

std::string with_last_newline(const std::string& text) {
    return text.empty() || text.ends_with('\n') ? text : text + "\n";
}

}  // namespace

std::string_view NoteChange::kind() const {
    if (!before) return "added";
    return after ? "changed" : "removed";
}

Result<std::string> TextComparer::run(Strings arguments, const Strings& texts) const {
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    for (const auto& text : texts) {
        arguments.push_back((folder.path() / std::to_string(arguments.size())).str());
        TRY(write_file(arguments.back(), text));
    }
    auto done = TRY(Git::isolated(git_program, folder.path()).attempt(arguments));
    // Its status only counts differences.
    if (done.status > 1) return fail("git cannot compare the agent's notes: {}", last_lines(done.errors));
    return std::move(done.output);
}

Result<bool> merge_note(const TextComparer& comparer, const Path& folder, const NoteChange& change) {
    const auto file = folder / change.path;
    const auto hosts = exists(file) ? std::optional(TRY(read_file(file))) : std::nullopt;
    if (!change.after) {
        if (hosts && hosts != change.before) return false;
        TRY(remove_tree(file));
        return true;
    }
    auto text = *change.after;
    if (hosts && hosts != change.before) {
        text = TRY(comparer.run(
            {"merge-file", "--union", "--stdout"},
            {with_last_newline(*hosts), with_last_newline(change.before.value_or("")), with_last_newline(text)}));
    }
    TRY(make_folders(file.parent(), 0700));
    TRY(replace_file(real_path(file).value_or(file), text, Durability::on_disk));
    return true;
}

}  // namespace berm::agents
