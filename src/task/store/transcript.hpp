#pragma once

// A task's conversation with its model, as the gateway wrote it down: one JSON object a line. All of it may be hostile.

#include "task/store/task.hpp"

namespace berm {

struct Utterance {
    std::string time;
    // "user", "context", "assistant", "call", "result", or "berm" for the start of a round.
    std::string role;
    std::string tool;  // of a call
    std::string text;
    bool is_aside = false;  // of a request on the side, as for a title
};
// Nothing for a line that a crash cut short.
std::optional<Utterance> parse_utterance(std::string_view line);

// Adds a heading, and returns the place after it.
std::uint64_t mark_transcript(const TaskFolder& folder, const std::string& heading);
// The start of the model's last text after a place.
std::string last_words_in(const TaskFolder& folder, std::uint64_t from);

// Holds one line at a time. A file that is missing has none.
void for_each_line(const Path& file, std::uint64_t from, const std::function<void(std::string_view)>& visit);

}  // namespace berm
