#include "task/store/transcript.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/json.hpp"

namespace berm {

std::optional<Utterance> parse_utterance(std::string_view line) {
    const auto stored = parse_json(line);
    if (!stored || !stored->is_object()) return std::nullopt;
    const auto* aside = stored->get_object().if_contains("aside");
    return Utterance{text_at(*stored, "/time"), text_at(*stored, "/role"), text_at(*stored, "/tool"),
                     text_at(*stored, "/text"), aside != nullptr && *aside == true};
}

std::uint64_t mark_transcript(const TaskFolder& folder, const std::string& heading) {
    const auto file = open_file(folder.transcript_file(), O_WRONLY | O_CREAT | O_APPEND);
    if (!file) return 0;
    best_effort(write_all(
        file->get(),
        json_line(boost::json::object{{"time", rfc3339(time_now())}, {"role", "berm"}, {"text", to_json(heading)}})));
    return std::max<off_t>(lseek(file->get(), 0, SEEK_END), 0);
}

std::string last_words_in(const TaskFolder& folder, std::uint64_t from) {
    constexpr std::size_t longest = 2000;
    std::string words;
    for_each_line(folder.transcript_file(), from, [&](std::string_view line) {
        const auto said = parse_utterance(line);
        if (said && said->role == "assistant" && !said->is_aside && !trim(said->text).empty()) words = trim(said->text);
    });
    if (words.size() <= longest) return words;
    return words.substr(0, std::min(words.find_last_of(" \n", longest), longest)) + " ...";
}

void for_each_line(const Path& file, std::uint64_t from, const std::function<void(std::string_view)>& visit) {
    const auto opened = open_file(file, O_RDONLY);
    if (!opened) return;
    lseek(opened->get(), static_cast<off_t>(from), SEEK_SET);
    Records lines('\n', visit);
    for (std::string bytes; !(bytes = read_some(opened->get()).value_or("")).empty();) lines.feed(bytes);
}

}  // namespace berm
