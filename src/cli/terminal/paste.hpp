#pragma once

// Watches the user's keys for a bracketed paste that is nothing but paths of files, and hands those files in.

#include "cli/copy/pasted_files.hpp"
#include "commands/keyboard/paste_finder.hpp"
#include "commands/keyboard/question_prompt.hpp"

namespace berm::cli {

class Pastes {
public:
    using Outlet = std::function<void(const std::string&)>;

    // `tell` takes a line for the user, and `type` takes keys for the task that were held back for a moment.
    Pastes(Loop& loop, QuestionPrompt& prompt, const TaskName& name, Outlet tell, Outlet type)
        : loop_(loop), prompt_(prompt), name_(name), tell_(std::move(tell)), type_(std::move(type)) {}

    // Returns what goes on to the task now.
    std::string pass(std::string_view keys);

private:
    // Nothing while the user is being asked.
    std::optional<std::string> take_paste(const std::string& text);
    [[nodiscard]] std::string hand_in(const PastedFiles& files, const std::string& text) const;

    Loop& loop_;
    QuestionPrompt& prompt_;
    const TaskName& name_;
    Outlet tell_;
    Outlet type_;
    PasteFinder finder_;
    Loop::Watch release_;

    // While a question is open, the keys after its paste wait too, so that an Enter cannot overtake it.
    std::optional<PastedFiles> in_question_;
    std::string questioned_text_;
    std::optional<bool> answer_;
};

}  // namespace berm::cli
