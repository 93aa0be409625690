#include "commands/keyboard/question_prompt.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "commands/terminal.hpp"

namespace berm::cli {
namespace {

using protocol::Choice;
using protocol::Question;
using Screen = EscapeFilter::Screen;

// With more output held back than this, the question is put off, since the task must not wait for the user.
constexpr std::size_t most_held = std::size_t{16} << 20U;
// Keys that were meant for the task must not answer. So a question waits for a pause in the typing, and takes no key
// sooner than it can have been read.
constexpr Duration pause_in_typing{800};
constexpr Duration reading_time{400};
// Nothing waits for the answer to an offer, so an offer gives the screen back by itself.
constexpr Duration offer_time = std::chrono::seconds(15);
// Ends any synchronized update, style or other character set that the task has set.
constexpr std::string_view plain_text = "\033[?2026l\033[0m\033(B\017";

void show(std::string_view bytes) {
    best_effort(write_all(STDOUT_FILENO, bytes));
}

}  // namespace

void QuestionPrompt::ask(Question question, std::function<void(bool)> on_answer) {
    waiting_.insert(waiting_.begin(), question);
    own_ = std::move(question);
    on_own_answer_ = std::move(on_answer);
}

void QuestionPrompt::update(std::vector<Question> waiting) {
    waiting_ = std::move(waiting);
    if (own_) waiting_.insert(waiting_.begin(), *own_);
    const auto is_gone = [&](const std::string& id) {
        return std::ranges::find(waiting_, id, &Question::id) == waiting_.end();
    };
    std::erase_if(announced_, is_gone);
    std::erase_if(put_off_, is_gone);
    // A question that holds the task up comes before an offer, which opens again afterwards.
    const bool must_yield = open_ && open_->is_offer && std::ranges::any_of(waiting_, [&](const Question& one) {
                                return !one.is_offer && !put_off_.contains(one.id);
                            });
    if (open_ && (is_gone(open_->id) || must_yield)) close(open_->is_offer ? "" : "no longer waiting");
}

void QuestionPrompt::look(bool has_keyboard, bool output_is_written) {
    if (held_.size() > most_held) put_off("");
    const bool is_typing = Clock::now() < last_key_ + pause_in_typing;
    next_look_ = is_typing && !waiting_.empty() ? loop_.after(pause_in_typing, [] {}) : nullptr;
    for (const auto& question : waiting_) {
        const auto screen = std::max(filter_.screen(), has_seen_all_output_ ? Screen::plain : Screen::drawn);
        if (question.is_offer) {
            // Among plain lines, one more does no harm, and leaves the keys with the task.
            if (open_ || !output_is_written) continue;
            if (announced_.insert(question.id).second && screen == Screen::plain) mention(question, has_keyboard);
        } else if (!has_keyboard && announced_.insert(question.id).second) {
            say(fmt::format("`{0}` is waiting for you, since {1}. Answer with `berm approve {2}` or `berm deny {2}`",
                            question.subject, question.why, question.id));
        }
        if (!has_keyboard || open_ || is_typing || put_off_.contains(question.id)) continue;
        open_ = question;
        screen_ = screen;
        has_keyboard_modes_ = filter_.has_keyboard_modes();
    }
    if (open_ && !erasure_ && output_is_written) draw();
}

void QuestionPrompt::mention(const Question& offer, bool has_keyboard) {
    put_off_.insert(offer.id);
    if (isatty(STDERR_FILENO) == 0) return;
    say(fmt::format("{0} has {1}. To reach it {2}: {3}`berm publish {0} {4}`", name_, offer.subject, offer.once,
                    has_keyboard ? "Ctrl-] a, or " : "", offer.scope));
    if (has_keyboard) best_effort(write_all(STDERR_FILENO, "\r"));
}

Strings QuestionPrompt::lines(std::size_t width, std::size_t most) const {
    if (open_->is_offer) {
        auto all = wrapped(fmt::format("berm: {} has {}. Publish it {}?", name_, open_->subject, open_->once), width);
        append(all, wrapped("Type y or n, then Enter. Esc: later (Ctrl-] a)", width));
        all.emplace_back("> ");
        return all;
    }
    auto all = wrapped(fmt::format("berm: {} is waiting for you ({}), since {}:", name_, open_->id, open_->why), width);
    auto choices =
        wrapped(fmt::format("y: yes, {}   t: {} in this task   n: no", open_->once, open_->scope.substr(0, 80)), width);
    append(choices, wrapped("Type one, then Enter. Esc: later (Ctrl-] a)", width));
    if (is_own_open()) choices = wrapped(open_->once + " Type y or n, then Enter.", width);
    auto subject = wrapped(open_->subject, width - 2);
    if (const auto room = std::max(most, all.size() + choices.size() + 3) - all.size() - choices.size() - 1;
        subject.size() > room) {
        subject.resize(room);
        subject.back() = "... `berm approvals` has more";
    }
    for (const auto& line : subject) all.push_back("  " + line);
    append(all, choices);
    all.emplace_back("> ");
    return all;
}

void QuestionPrompt::draw() {
    const auto size = window_size().value_or(protocol::WindowSize{});
    const auto text = lines(std::max<std::size_t>(size.columns, 20) - 1, std::min<std::size_t>(size.rows, 20));
    // An inline interface counts the lines that it has drawn, so it gets its screen back untouched.
    constexpr std::array entries{"\r\n", "\033[?1049h\033[?6l\033[2J", "\0337\033[?6l"};
    constexpr std::array exits{"\r\n", "\033[?1049l", "\0338"};
    auto drawing = entries.at(static_cast<std::size_t>(screen_)) + std::string(plain_text);
    erasure_.emplace(has_keyboard_modes_ ? "\033[<u" : "");
    if (has_keyboard_modes_) drawing += "\033[>0u";
    auto row = screen_ == Screen::alternate ? std::max<std::ptrdiff_t>(size.rows - std::ssize(text), 0) : 0;
    for (const auto& line : text) {
        const auto place = fmt::format("\033[{};1H\033[2K", ++row);
        if (screen_ == Screen::alternate) *erasure_ += place;
        const bool is_first = &line == text.data();
        drawing += screen_ != Screen::plain ? place : std::string(is_first ? "" : "\r\n") + "\033[2K";
        drawing += is_first && wants_colour(STDOUT_FILENO) ? "\033[1;33m" + line + "\033[0m" : line;
    }
    *erasure_ += exits.at(static_cast<std::size_t>(screen_));
    line_ = {};
    drawn_ = Clock::now();
    show(open_->is_offer ? drawing : drawing + "\a");
    if (open_->is_offer) offer_ends_ = loop_.after(offer_time, [this] { put_off(""); });
}

std::string QuestionPrompt::pass_output(std::string bytes) {
    if (!open_) return bytes;
    held_ += bytes;
    return {};
}

// Nobody asked for an offer, so it must not swallow what the user was about to tell the task.
bool QuestionPrompt::is_meant_for_task(std::string_view keys) const {
    if (keys.empty() || keys.starts_with('\033')) return keys.starts_with("\033[200~");
    auto word = lower_case(line_.text() + std::string(keys));
    std::erase_if(word, [](unsigned char key) { return std::iscntrl(key) != 0; });
    return Clock::now() < drawn_ + reading_time ||
           !(std::string_view("yes").starts_with(word) || std::string_view("no").starts_with(word));
}

std::string QuestionPrompt::pass_keys(std::string_view keys) {
    if (!erasure_) {
        if (!keys.empty() && !keys.starts_with('\033')) last_key_ = Clock::now();
        return std::string(keys);
    }
    if (open_->is_offer && is_meant_for_task(keys)) {
        auto typed = line_.text() + std::string(keys);
        put_off("");
        last_key_ = Clock::now();
        return typed;
    }
    std::string passed;
    auto ending = line_.take(keys, passed);
    if (Clock::now() < drawn_ + reading_time) {
        line_.take_choice();
        ending = AnswerLine::Ending::none;
    }
    show("\r\033[2K> " + line_.text());
    if (is_own_open() && ending != AnswerLine::Ending::none) {
        answer_own(ending == AnswerLine::Ending::entered && line_.take_choice() == Choice::once);
        return passed;
    }
    if (ending == AnswerLine::Ending::escaped)
        put_off(open_->is_offer ? "" : fmt::format("put off: Ctrl-] a, or `berm approve {}`", open_->id));
    if (ending == AnswerLine::Ending::escaped || ending == AnswerLine::Ending::none) return passed;
    if (const auto choice = ending == AnswerLine::Ending::entered ? line_.take_choice() : Choice::no) {
        const protocol::Reply reply{open_->id, *choice};
        put_off("");
        outlets_.reply(reply);
    } else {
        show(open_->is_offer ? "\r\033[2K> (y or n) " : "\r\033[2K> (y, t or n) ");
    }
    return passed;
}

void QuestionPrompt::answer_own(bool is_yes) {
    close("");
    std::erase_if(waiting_, [&](const Question& question) { return question.id == own_->id; });
    own_.reset();
    on_own_answer_(is_yes);
}

void QuestionPrompt::put_off(std::string_view note) {
    if (is_own_open()) return answer_own(false);
    put_off_.insert(open_->id);
    close(note);
}

void QuestionPrompt::close(std::string_view note) {
    if (!open_) return;
    if (erasure_ && screen_ == Screen::plain && !note.empty()) show(fmt::format("\r\033[2Kberm: {}", note));
    show(erasure_.value_or("") + held_);
    if (erasure_ && screen_ == Screen::alternate) make_task_redraw();
    open_.reset();
    offer_ends_.reset();
    erasure_.reset();
    held_ = {};
}

// Full-screen programs draw everything again only for a size that differs.
void QuestionPrompt::make_task_redraw() {
    auto size = window_size().value_or(protocol::WindowSize{});
    --size.columns;
    outlets_.resize(protocol::Resize{{}, size});
    second_resize_ = loop_.after(Duration(150), [this] {
        outlets_.resize(protocol::Resize{{}, window_size().value_or(protocol::WindowSize{})});
    });
}

}  // namespace berm::cli
