// `log` and `transcript`: what happened in a task, and what its agent and model said, so far or as it goes on.

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/json.hpp"
#include "cli/tasks/selection.hpp"
#include "task/services/folder.hpp"
#include "task/store/attempts.hpp"
#include "task/store/output_log.hpp"
#include "task/store/transcript.hpp"

namespace berm::cli {
namespace {

// Hands over a file as it grows, for as long as `goes_on`. The file may be missing at first, or be replaced.
void read_growing(const Path& path, const std::function<bool()>& goes_on,
                  const std::function<void(std::string_view)>& take) {
    Fd file;
    const auto drain = [&] {
        for (std::string bytes; file && !(bytes = read_some(file.get()).value_or("")).empty();) take(bytes);
    };
    while (true) {
        const bool last_round = !goes_on();
        auto current = open_file(path, O_RDONLY).value_or(Fd());
        drain();
        const auto inode = [](const Fd& fd) { return status_of(fd, "").value_or(FileStatus{}).st_ino; };
        if (current && inode(current) != inode(file)) {
            file = std::move(current);
            drain();
        }
        if (last_round) return;
        usleep(100'000);
    }
}

Result<Path> log_of_service(const Task& task, const std::string& name) {
    const auto folder = services::Folder::in(task.folder.path());
    Strings known;
    for (const auto& file : names_in(folder.logs())) {
        if (file.ends_with(".log")) known.push_back(file.substr(0, file.rfind('.')));
    }
    if (contains(known, name)) return folder.log(name);
    return fail("{} has no service '{}'. It has {}", task.name(), name, known.empty() ? "none" : join(known, ", "));
}

Result<int> show_log(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto service = options.last(log_service_option);
    if (service && (options.has(log_output_option) || options.has(json_option)))
        return fail("--service shows a service's own text. Give it without --output and --json");
    const bool wants_output = options.has(log_output_option) || service;
    if (wants_output && options.has(json_option))
        return fail("--output is the command's own text, not JSON. Give one of --output and --json");
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_look_at(project, arguments.task()));
    const auto goes_on = [&] { return options.has(follow_option) && task.folder.is_running(); };

    const auto render = [&](std::string_view line) -> std::string {
        if (wants_output) return as_plain_text(line) + "\n";
        const auto event = describe_event(line);
        if (!event) return "";
        return (options.has(json_option) ? std::string(line) : *event) + "\n";
    };
    std::string text;
    Records lines('\n', [&](std::string_view line) { text += render(line); });
    const auto take = [&](std::string_view bytes) {
        lines.feed(bytes);
        print(std::exchange(text, {}));
    };
    const auto output = service ? TRY(log_of_service(task, *service)) : task.folder.output_file();
    if (wants_output) take(contents_of(OutputLog::older(output)));
    read_growing(wants_output ? output : task.folder.log_file(), goes_on, take);
    lines.finish();
    print(text);
    return 0;
}

// Every line of the task's is indented, so none can pass for a heading.
std::string utterance_as_text(const Utterance& said, bool shows_all) {
    constexpr std::size_t most_lines_of_result = 12;
    if (!shows_all && (said.is_aside || said.role == "context")) return "";
    const auto clock = inert(said.time.substr(std::min<std::size_t>(said.time.size(), 11), 8));
    if (said.role == "berm") return fmt::format("== {} {}\n\n", clock, inert(said.text));
    auto text = fmt::format("{} {}{}{}\n", clock, inert(said.role), said.tool.empty() ? "" : " " + inert(said.tool),
                            said.is_aside ? ", on the side" : "");
    // A call's arguments are JSON, in which a command's own lines and quotes are hard to read.
    const auto arguments = said.role == "call" ? parse_json(said.text).value_or(Json()) : Json();
    std::string body = arguments.is_object() ? "" : said.text;
    for (const auto& [name, value] : object_at(arguments, ""))
        body += fmt::format("{}: {}\n", std::string_view(name),
                            value.is_string() ? text_of(value) : std::string(trim(json_line(value))));
    std::size_t shown = 0;
    for (auto rest = trim(body); !rest.empty(); rest = cut(rest, '\n').second) {
        if (!shows_all && said.role == "result" && ++shown > most_lines_of_result)
            return text + fmt::format("    ... {} more\n\n", count_of(std::ranges::count(rest, '\n') + 1, "line"));
        text += fmt::format("    {}\n", as_plain_text(cut(rest, '\n').first));
    }
    return text + "\n";
}

Result<int> show_transcript(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_look_at(project, arguments.task()));
    bool has_speech = false;
    Records lines('\n', [&](std::string_view line) {
        const auto said = parse_utterance(line);
        if (!said) return;
        has_speech = has_speech || said->role != "berm";
        print(options.has(json_option) ? json_line(parse_json(line).value_or(Json()))
                                       : utterance_as_text(*said, options.has(all_speech_option)));
    });
    read_growing(
        task.folder.transcript_file(), [&] { return options.has(follow_option) && task.folder.is_running(); },
        [&](std::string_view bytes) { lines.feed(bytes); });
    if (!has_speech && TRY(read_attempts(task.folder.path()))) {
        say(fmt::format("each attempt has its own conversation, such as `berm transcript {}.1`", task.name()));
    } else if (!has_speech) {
        say(fmt::format("no model has answered {0} through berm. `berm log {0} --output` shows what the task printed",
                        task.name()));
    }
    return 0;
}

}  // namespace

Handlers log_handlers() {
    return {{"transcript", show_transcript}, {"log", show_log}};
}

}  // namespace berm::cli
