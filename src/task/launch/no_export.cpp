#include "task/launch/no_export.hpp"

#include <unistd.h>
#include <span>
#include "base/console.hpp"
#include "boundary/view/globs.hpp"
#include "task/launch/report_reader.hpp"

namespace berm {

Result<Collected> run_without_export(const TaskContext& context, Start start, const std::string& command,
                                     const LineHandler& on_line) {
    using protocol::Wire;
    start.request = {.command = {"/bin/sh", "-c", command}, .wiring = {Wire::nothing, Wire::pipe, Wire::with_output}};
    ReportReader reports(context.repository.top);
    auto collected = TRY(
        collect(TRY(start_sandbox(context, start)), on_line, start.purpose == Purpose::verify ? &reports : nullptr));
    if (collected.stopped) return Failure(Error{fmt::format("{} was stopped", context.task.name()), stopped_by_user});
    return collected;
}

Options downloads_only(const Settings& users, Strings downloads) {
    append(downloads, users.allow_read);
    for (const auto& word : users.allow) {
        if (word.starts_with('@')) downloads.emplace_back(cut(word, ':').first);
    }
    auto private_hosts = users.allow_private;
    std::erase_if(private_hosts, [&](const std::string& host) { return !contains(downloads, host); });
    return Options().add(setting::allow_read, downloads).add(setting::allow_private, private_hosts);
}

LineHandler progress_lines() {
    if (isatty(STDERR_FILENO) == 0) return nullptr;
    return [](const std::string& line) { say("  " + line); };
}

void say_last_lines(std::string_view output) {
    constexpr std::size_t lines_shown = 20;
    const auto lines = split(output, '\n');
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown))) say(fmt::format("  {}", line));
}

std::string describe_outcome(const std::string& command, int status) {
    if (status == 0) return fmt::format("`{}` passed", command);
    if (status == exit_status::timed_out) return fmt::format("`{}` ran out of time", command);
    return fmt::format("`{}` failed with status {}", command, status);
}

}  // namespace berm
