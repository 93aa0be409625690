#include "cli/terminal/paste.hpp"

namespace berm::cli {

std::string Pastes::pass(std::string_view keys) {
    finder_.feed(keys);
    release_.reset();
    std::string passed;
    if (in_question_) {
        if (!answer_) return {};
        in_question_->log_answer(*answer_);
        passed = as_paste(*answer_ ? hand_in(*in_question_, questioned_text_) : questioned_text_);
        in_question_.reset();
        answer_.reset();
    }
    while (const auto text = finder_.next(passed)) {
        const auto taken = take_paste(*text);
        if (!taken) return passed;
        passed += as_paste(*taken);
    }
    if (finder_.is_holding()) release_ = loop_.after(rest_of_paste, [this] { type_(finder_.release()); });
    return passed;
}

std::optional<std::string> Pastes::take_paste(const std::string& text) {
    auto files = PastedFiles::named_by(text, name_);
    if (!files) tell_("nothing was handed in: " + files.error().message);
    if (!files || !*files) return text;
    const auto doubtful = (*files)->needing_a_yes();
    if (doubtful.empty()) return hand_in(**files, text);
    in_question_ = std::move(*files);
    questioned_text_ = text;
    prompt_.ask(question_on_paste(doubtful), [this](bool is_yes) { answer_ = is_yes; });
    return std::nullopt;
}

std::string Pastes::hand_in(const PastedFiles& files, const std::string& text) const {
    const auto rewritten = files.hand_in();
    if (!rewritten) tell_("the paste was not handed in: " + rewritten.error().message);
    return rewritten.value_or(text);
}

}  // namespace berm::cli
