#pragma once

// Puts a task's questions, and offers of its ports, on the terminal that shows the task. While a question is up, the
// task's output is held back, so that neither can draw over the other.

#include <set>

#include "boundary/escape_filter.hpp"
#include "commands/keyboard/answer_line.hpp"
#include "protocol/terminal_messages.hpp"
#include "settings/task_name.hpp"

namespace berm::cli {

class QuestionPrompt {
public:
    // Where answers and changes of size go.
    struct Outlets {
        std::function<void(const protocol::Reply&)> reply;
        std::function<void(const protocol::Resize&)> resize;
    };
    QuestionPrompt(Loop& loop, Outlets outlets, const TaskName& name, const EscapeFilter& filter)
        : loop_(loop), outlets_(std::move(outlets)), name_(name), filter_(filter) {}

    void update(std::vector<protocol::Question> waiting);
    // A question of this terminal's own. It has no "later", so Esc is a no.
    void ask(protocol::Question question, std::function<void(bool is_yes)> on_answer);
    // Opens the next question, if possible. Without the keyboard, prints the command that answers it.
    void look(bool has_keyboard, bool output_is_written);
    // These return what goes on to the terminal, and to the task.
    std::string pass_output(std::string bytes);
    std::string pass_keys(std::string_view keys);
    void bring_back() { put_off_.clear(); }
    // On a plain screen, `note` stays below the question.
    void close(std::string_view note = "no longer waiting");
    // For `attach`: the task may be using the screen in ways that the filter has not seen.
    void join_late() { has_seen_all_output_ = false; }

private:
    void draw();
    void mention(const protocol::Question& offer, bool has_keyboard);
    [[nodiscard]] bool is_own_open() const { return own_ && open_ && own_->id == open_->id; }
    void answer_own(bool is_yes);
    void put_off(std::string_view note);
    [[nodiscard]] Strings lines(std::size_t width, std::size_t most) const;
    [[nodiscard]] bool is_meant_for_task(std::string_view keys) const;
    void make_task_redraw();

    Loop& loop_;
    Outlets outlets_;
    const TaskName& name_;
    const EscapeFilter& filter_;
    std::vector<protocol::Question> waiting_;
    std::optional<protocol::Question> own_;
    std::function<void(bool)> on_own_answer_;
    std::set<std::string> announced_;
    std::set<std::string> put_off_;  // or answered

    std::optional<protocol::Question> open_;
    EscapeFilter::Screen screen_{};
    bool has_keyboard_modes_ = false;
    std::optional<std::string> erasure_;  // set once the question is drawn
    std::string held_;
    AnswerLine line_;
    Loop::Watch second_resize_;
    Loop::Watch next_look_;
    Loop::Watch offer_ends_;
    Clock::time_point last_key_;
    Clock::time_point drawn_;
    bool has_seen_all_output_ = true;
};

}  // namespace berm::cli
