#include "commands/keyboard/answer_line.hpp"

namespace berm::cli {

using protocol::Choice;

AnswerLine::Ending AnswerLine::take(std::string_view keys, std::string& passed) {
    if (keys == "\033" && sequence_.empty() && !in_paste_) return Ending::escaped;
    auto ending = Ending::none;
    for (const char key : keys) {
        if (key == '\x03') {
            sequence_.clear();
            in_paste_ = false;
        }
        if (key == '\033' || !sequence_.empty()) {
            sequence_ += key;
            if (!is_sequence_whole()) continue;
            if (sequence_ == "\033[200~" || sequence_ == "\033[201~") in_paste_ = sequence_[4] == '0';
            const bool is_arrow = sequence_.size() == 3 && key >= 'A' && key <= 'D';
            if (!is_arrow) passed += sequence_;
            sequence_.clear();
        } else if (in_paste_) {
            passed += key;
        } else if (ending == Ending::none) {
            ending = take_key(key);
        }
    }
    return ending;
}

bool AnswerLine::is_sequence_whole() const {
    constexpr std::size_t longest = 4096;
    if (sequence_.size() < 2 || sequence_.size() >= longest) return sequence_.size() >= longest;
    // The oldest form of a mouse report goes on with three bytes.
    if (sequence_.starts_with("\033[M")) return sequence_.size() == 6;
    if (sequence_[1] == '[' || sequence_[1] == 'O') return sequence_.size() > 2 && sequence_.back() >= '@';
    if (!contains(std::string_view("]P^_"), sequence_[1])) return true;
    return sequence_.back() == '\a' || sequence_.ends_with("\033\\");
}

AnswerLine::Ending AnswerLine::take_key(char key) {
    if (key == '\x03') return Ending::interrupted;
    if (key == '\r' || key == '\n') return Ending::entered;
    if (key == '\x15') text_.clear();
    if (key == '\x7f' || key == '\b') {
        if (!text_.empty()) text_.pop_back();
    } else if (key >= ' ' && key <= '~' && text_.size() < 16) {
        text_ += key;
    }
    return Ending::none;
}

std::optional<Choice> AnswerLine::take_choice() {
    const auto word = lower_case(trim(std::exchange(text_, {})));
    if (word == "y" || word == "yes") return Choice::once;
    if (word == "t" || word == "task") return Choice::for_task;
    return word == "n" || word == "no" ? std::optional(Choice::no) : std::nullopt;
}

}  // namespace berm::cli
