#pragma once

// While a laptop's terminal shows a task, the laptop asks about ports and pastes by itself. This tells it of the
// offers, and carries out what comes back.

#include "protocol/terminal_messages.hpp"
#include "remote/laptop_link.hpp"
#include "settings/task_name.hpp"

namespace berm::cli {

class LaptopQuestions {
public:
    LaptopQuestions(Loop& loop, const remote::Laptop& laptop, protocol::SupervisorLink& supervisor,
                    const TaskName& name);
    LaptopQuestions(const LaptopQuestions&) = delete;
    LaptopQuestions& operator=(const LaptopQuestions&) = delete;
    ~LaptopQuestions();

    // Takes the offers out.
    void pass_offers_on(std::vector<protocol::Question>& waiting) const;

private:
    void read();
    [[nodiscard]] Result<> settle(const protocol::AnswerOffer& answer) const;
    [[nodiscard]] Result<std::string> place(const protocol::HandIn& request) const;

    const remote::Laptop& laptop_;
    protocol::SupervisorLink& supervisor_;
    const TaskName& name_;
    Loop::Watch watch_;
};

}  // namespace berm::cli
