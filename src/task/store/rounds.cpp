#include "task/store/rounds.hpp"

#include <fcntl.h>

#include "base/json.hpp"
#include "task/store/transcript.hpp"

namespace berm {

void append_round(const TaskFolder& folder, const RoundReport& round) {
    const auto file = open_file(folder.rounds_file(), O_WRONLY | O_CREAT | O_APPEND);
    if (!file) return;
    best_effort(write_all(file->get(), json_line(boost::json::object{{"round", round.number},
                                                                     {"step", round.step},
                                                                     {"green", round.is_green ? 1 : 0},
                                                                     {"passed", round.passed},
                                                                     {"failed", round.failed},
                                                                     {"tokens", round.tokens},
                                                                     {"changed", to_json(round.changed)},
                                                                     {"outcome", to_json(round.outcome)},
                                                                     {"last_words", to_json(round.last_words)}})));
}

void for_each_round(const TaskFolder& folder, const std::function<void(RoundReport)>& visit) {
    for_each_line(folder.rounds_file(), 0, [&](std::string_view line) {
        const auto stored = parse_json(line);
        if (!stored) return;
        const auto count = [&](const char* key) {
            return static_cast<std::uint64_t>(std::max<std::int64_t>(number_at(*stored, key), 0));
        };
        visit({count("/round"), count("/step"), count("/green") != 0, count("/passed"), count("/failed"),
               count("/tokens"), text_at(*stored, "/changed"), text_at(*stored, "/outcome"),
               text_at(*stored, "/last_words")});
    });
}

}  // namespace berm
