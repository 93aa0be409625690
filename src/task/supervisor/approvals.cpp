#include "task/supervisor/approvals.hpp"

#include "base/encoding.hpp"

namespace berm {
namespace {

using protocol::Choice;
using protocol::Question;

constexpr std::size_t most_waiting = 32;
constexpr std::size_t most_log_lines = 2000;  // but for the user's own answers

}  // namespace

std::optional<std::string> Approvals::ask(Question question, Outcome outcome) {
    for (auto* text : {&question.subject, &question.why, &question.scope}) text->resize(std::min(text->size(), 2100UL));
    std::string refusal;
    if (waiting_.size() >= most_waiting) refusal = "too many questions are waiting";
    if (asking_.timeout == Duration{}) refusal = "nobody is there to approve it (see --ask-timeout)";
    if (contains(task_.record.approved, question.scope)) refusal.clear();
    if (refused_.contains(question.subject)) refusal = "the user said no";
    if (!refusal.empty() || contains(task_.record.approved, question.scope)) {
        log(question.subject, refusal.empty() ? "approved earlier, for this task" : refusal,
            refusal.empty() ? Decision::allow : Decision::deny);
        outcome(refusal.empty() ? Choice::for_task : Choice::no, refusal);
        return std::nullopt;
    }

    // Not a count, so that an old id cannot approve a new question.
    question.id = "q" + random_hex(3).substr(1);
    auto deadline = loop_.after(asking_.timeout, [this, id = question.id] {
        settle([&](const Question& other) { return other.id == id; }, Choice::no,
               fmt::format("nobody approved it within {}", describe(asking_.timeout)));
    });
    log(question.subject, "waiting as " + question.id, Decision::none);
    waiting_.push_back({question, std::move(outcome), std::move(deadline)});
    on_change_();
    notifier_.tell_question(question);
    return question.id;
}

void Approvals::withdraw(const std::string& id, std::string_view why, Decision decision) {
    const auto found = std::ranges::find(waiting_, id, [](const Waiting& one) { return one.question.id; });
    if (found == waiting_.end()) return;
    log(found->question.subject, why, decision);
    waiting_.erase(found);
    on_change_();
}

void Approvals::withdraw_all() {
    for (const auto& question : waiting()) withdraw(question.id);
}

Result<std::string> Approvals::answer(const protocol::Reply& reply) {
    const auto all = waiting();
    const auto found = std::ranges::find(all, reply.id, &Question::id);
    if (found == all.end()) return refuse("{} is no longer waiting. `berm approvals` lists what is", reply.id);
    logged_ -= std::min(logged_, all.size());
    if (reply.choice == Choice::once) {
        settle([&](const Question& other) { return other.id == reply.id; }, reply.choice, "approved " + found->once);
        return fmt::format("approved {}: {}", found->once, found->subject);
    }
    if (reply.choice == Choice::for_task) {
        task_.record.approved.push_back(found->scope);
        best_effort(task_.save());
        settle([&](const Question& other) { return other.scope == found->scope; }, reply.choice,
               "approved for this task");
        return fmt::format("approved for the rest of {}: {}", task_.name(), found->scope);
    }
    refused_.insert(found->subject);
    settle([&](const Question& other) { return other.subject == found->subject; }, Choice::no, "the user said no");
    return "refused: " + found->subject;
}

void Approvals::settle(const std::function<bool(const Question&)>& which, Choice choice, const std::string& words) {
    std::list<Waiting> settled;
    for (auto one = waiting_.begin(); one != waiting_.end();) {
        const auto current = one++;
        if (which(current->question)) settled.splice(settled.end(), waiting_, current);
    }
    on_change_();
    for (const auto& one : settled) {
        log(one.question.subject, words, choice == Choice::no ? Decision::deny : Decision::allow);
        one.outcome(choice, choice == Choice::no ? words : "");
    }
}

std::vector<Question> Approvals::waiting() const {
    std::vector<Question> questions;
    questions.reserve(waiting_.size());
    for (const auto& one : waiting_) questions.push_back(one.question);
    return questions;
}

void Approvals::log(const std::string& subject, std::string_view words, Decision decision) {
    if (logged_ >= most_log_lines) return;
    ++logged_;
    task_.folder.log(EventKind::approval, fmt::format("{}: {}", subject, words), decision);
}

}  // namespace berm
