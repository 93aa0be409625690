#include "task/result/messages.hpp"

namespace berm {

std::string origin_line(const TaskName& name) {
    return fmt::format("Changes from berm task {}", name);
}

std::string commit_message(const TaskRecord& record) {
    // A loop words the commit of each step itself.
    const auto prompt = record.agent && !record.loop ? record.agent->prompt.value_or("") : "";
    auto line = trim(prompt);
    // git takes a line that starts with "#" for a comment, once someone edits the message.
    line.remove_prefix(std::min(line.find_first_not_of("# \t"), line.size()));
    if (line.empty() || line == prompt_to_go_on) return origin_line(record.name);
    return fmt::format("{}\n\n{}", subject_line_of(line), origin_line(record.name));
}

}  // namespace berm
