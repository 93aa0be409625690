#pragma once

// The files of the host that one paste names, on their way into a running task.

#include "cli/terminal/pasted_paths.hpp"
#include "task/store/task.hpp"

namespace berm::cli {

class PastedFiles {
public:
    // Nothing unless the text is only paths of regular files, and the task lacks one of them. An error says why they
    // may not go in.
    static Result<std::optional<PastedFiles>> named_by(const std::string& text, const TaskName& name);

    // Those that are no pictures.
    [[nodiscard]] Strings needing_a_yes() const;
    void log_answer(bool is_yes) const;
    // Returns the paste, with the paths that the files have inside.
    [[nodiscard]] Result<std::string> hand_in() const;

private:
    struct File {
        PastedPath pasted;
        Path real;
        std::string content;  // read once, so that what goes in is what was judged
    };
    PastedFiles(Task task, std::string text) : task_(std::move(task)), text_(std::move(text)) {}
    [[nodiscard]] Result<bool> is_inside_already(const File& file) const;

    Task task_;
    std::string text_;
    std::vector<File> files_;
};

}  // namespace berm::cli
