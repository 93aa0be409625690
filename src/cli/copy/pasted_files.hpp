#pragma once

// The files of the host that one paste names, on their way into a running task.

#include "commands/copy/pasted_file.hpp"
#include "task/store/task.hpp"

namespace berm::cli {

// The SHA-256 of a regular file in a running task. Nothing if the task has no such file.
Result<std::optional<std::string>> digest_inside(const Task& task, const Path& file);
// Returns the path that the copy has inside.
Result<std::string> hand_in_file(const Task& task, const Path& real, std::string_view content);

class PastedFiles {
public:
    // Nothing unless the text is only paths of regular files, and the task lacks one of them. An error says why they
    // may not go in.
    static Result<std::optional<PastedFiles>> named_by(const std::string& text, const TaskName& name);

    // Those that are no pictures.
    [[nodiscard]] Strings needing_a_yes() const { return cli::needing_a_yes(files_); }
    void log_answer(bool is_yes) const;
    // Returns the paste, with the paths that the files have inside.
    [[nodiscard]] Result<std::string> hand_in() const;

private:
    PastedFiles(Task task, std::string text) : task_(std::move(task)), text_(std::move(text)) {}
    [[nodiscard]] Result<bool> is_inside_already(const PastedFile& file) const;

    Task task_;
    std::string text_;
    std::vector<PastedFile> files_;
};

}  // namespace berm::cli
