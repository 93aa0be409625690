#pragma once

// Hands in the laptop's files that a paste names. The laptop finds the paste and asks the user, so the rig gets no file
// by asking.

#include "commands/copy/pasted_file.hpp"
#include "commands/keyboard/paste_finder.hpp"
#include "commands/keyboard/question_prompt.hpp"
#include "laptop/call.hpp"

namespace berm::laptop {

class Pastes {
public:
    Pastes(Call& call, cli::QuestionPrompt& prompt) : call_(call), prompt_(prompt) {}

    // Returns what goes on to the rig now. While a paste is under way, the keys after it wait too.
    std::string pass(std::string_view keys);
    void take(const protocol::HandedIn& answer);
    // Returns the keys that were held back.
    std::string give_up();

private:
    enum class Stage : std::uint8_t { finding, asking, sending };
    struct Paste {
        std::string text;
        std::vector<cli::PastedFile> files;
        Stage stage = Stage::finding;
        std::size_t next = 0;  // the file that the rig is asked about
    };
    void begin(const std::string& text);
    // Takes the next step that needs no answer.
    void go_on();
    void ask();
    void end(const std::string& text);

    Call& call_;
    cli::QuestionPrompt& prompt_;
    cli::PasteFinder finder_;
    std::optional<Paste> paste_;
    std::vector<protocol::Worktree> worktrees_;
    std::string ready_;
    Loop::Watch timer_;
};

}  // namespace berm::laptop
