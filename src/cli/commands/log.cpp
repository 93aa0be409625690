#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "task/store/output_log.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec follow_option{"follow", Takes::nothing, "", "Go on until the task ends"};
constexpr OptionSpec log_output_option{"output", Takes::nothing, "", "Show what the command printed, as plain text"};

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

Result<int> show_log(const Arguments& arguments) {
    const auto& options = arguments.options;
    const bool wants_output = options.has(log_output_option);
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
    if (wants_output) take(contents_of(OutputLog::older(task.folder.output_file())));
    read_growing(wants_output ? task.folder.output_file() : task.folder.log_file(), goes_on, take);
    lines.finish();
    print(text);
    return 0;
}

}  // namespace

Command log_command() {
    return {.name = "log",
            .summary = "Show what happened in a task",
            .run = show_log,
            .tasks = TaskWords::one,
            .options = {follow_option, log_output_option, json_option}};
}

}  // namespace berm::cli
