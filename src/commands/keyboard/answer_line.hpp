#pragma once

// The line that a user types to answer a question. Pasted text is no part of it, nor are escape sequences: a task can
// make the terminal send those, though never an Enter.

#include "protocol/terminal_messages.hpp"

namespace berm::cli {

class AnswerLine {
public:
    enum class Ending : std::uint8_t { none, entered, interrupted, escaped };

    // Takes keys until the line ends. Input that is meant for the task is appended to `passed`.
    Ending take(std::string_view keys, std::string& passed);
    [[nodiscard]] const std::string& text() const { return text_; }
    // Empties the line, and returns the choice that it spelled.
    std::optional<protocol::Choice> take_choice();

private:
    Ending take_key(char key);
    [[nodiscard]] bool is_sequence_whole() const;

    std::string text_;
    std::string sequence_;
    bool in_paste_ = false;
};

}  // namespace berm::cli
