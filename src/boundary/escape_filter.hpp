#pragma once

// Filters a task's output on its way to the user's terminal. What draws the screen passes. What reaches beyond the
// screen is dropped: the clipboard, files, the printer, and sequences that a multiplexer would pass on unseen.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace berm {

// Only whole sequences leave the filter, so the terminal cannot read them differently.
class EscapeFilter {
public:
    std::string pass(std::string_view bytes);
    // Sequences that undo the modes which the task has left changed.
    [[nodiscard]] std::string restoration() const;

    // How the task uses the terminal just now: line by line, with modes of its own, or on the alternate screen.
    enum class Screen : std::uint8_t { plain, drawn, alternate };
    [[nodiscard]] Screen screen() const;
    [[nodiscard]] bool has_keyboard_modes() const { return keyboard_levels_ > 0; }

private:
    enum class State : std::uint8_t { text, escape, control, string, string_escape };

    void take(char byte, std::string& out);
    void take_text(char byte, std::string& out);
    void take_escape(char byte, std::string& out);
    void take_control(char byte, std::string& out);
    void take_string(char byte, std::string& out);
    void hold(char byte);
    void finish(bool allowed, std::string& out);
    void note_control();
    void note(const std::string& mode, bool changed, std::string undo);

    State state_ = State::text;
    std::string held_;
    bool spoiled_ = false;  // the held sequence grew too long, and will be dropped
    std::map<std::string, std::string> undo_;
    int keyboard_levels_ = 0;
};

}  // namespace berm
