#pragma once

// A task's name, which is safe as a file name, as part of a git ref and as a word in a shell.

#include <compare>
#include <string>

#include "base/result.hpp"

namespace berm {

class TaskName {
public:
    static Result<TaskName> parse(std::string_view text);
    // Like "brisk-otter". Later attempts add a number.
    static TaskName generate(int attempt);

    [[nodiscard]] const std::string& str() const { return text_; }
    [[nodiscard]] std::string branch() const { return "agent/" + text_; }
    [[nodiscard]] std::string branch_ref() const { return "refs/heads/" + branch(); }
    // The refs that keep this task's commits from git's garbage collection are beneath this.
    [[nodiscard]] std::string pin_prefix() const { return "refs/berm/" + text_ + "/"; }

    // Where a loop that has ended keeps the work that did not pass.
    [[nodiscard]] std::string attempt_ref() const { return pin_prefix() + "attempt"; }

    auto operator<=>(const TaskName&) const = default;

private:
    explicit TaskName(std::string text) : text_(std::move(text)) {}
    std::string text_;
};

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::TaskName);
