#pragma once

// A loop's report as `berm review` prints it.

#include "base/json.hpp"
#include "protocol/findings.hpp"

namespace berm::cli {

// It leads with how far the loop got, why it stopped and what it spent.
std::string loop_as_text(const review::LoopReport& report, const std::string& spending);
Json loop_to_json(const review::LoopReport& report);

// Tells the events that every round repeats from those that say something of the work. Give it all events, in order.
class Plumbing {
public:
    bool has(const review::Event& event);

private:
    bool follows_start_ = false;
    Strings allowed_;
};

}  // namespace berm::cli
