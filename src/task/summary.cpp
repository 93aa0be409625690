#include "task/summary.hpp"

#include "task/outcome.hpp"
#include "workspace/diff.hpp"

namespace berm {

std::string describe_network(const TaskRecord& record) {
    const auto options = record.all_options();
    auto open = record.opened_for_agent;
    for (const auto& [option, label] : {std::pair{"allow", ""},
                                        {"allow-read", "downloads from "},
                                        {"allow-private", ""},
                                        {"secret", "the key "},
                                        {"local-model", "the model "},
                                        {"host-port", "host port "}}) {
        if (options.has(option)) open.push_back(label + some_of(options.all(option)));
    }
    if (!record.allowed_later.empty()) open.push_back(some_of(record.allowed_later) + ", allowed while it ran");
    return open.empty() ? "no network" : "no network but " + join(open, "; ");
}

std::string describe_ending(const TaskRecord& record) {
    switch (record.ending) {
        case Ending::exited:
            return fmt::format("exited with status {}", record.exit_code.value_or(0));
        case Ending::timed_out:
            return "reached its time limit";
        case Ending::stopped:
            return "was stopped";
        case Ending::over_limit:
            return "was ended at a limit";
        case Ending::none:
        case Ending::interrupted:
            break;
    }
    return "was interrupted";
}

Strings opening_lines(const TaskRecord& record) {
    Strings lines{fmt::format("{} {} after {} ({} sandbox), with {}", record.name, describe_ending(record),
                              describe(time_now() - record.sandbox_started), record.isolation,
                              describe_network(record))};
    append(lines, record.notices);
    return lines;
}

Strings closing_lines(const Project& project, Task& task) {
    if (task.record.throwaway) return {"nothing was kept (--rm)"};
    const auto& name = task.name();
    const auto work = work_of(project, task);
    if (!work) return {work.error().message};
    if (work->base == work->tip)
        return {"nothing changed that git would keep, so there is no branch",
                fmt::format("next: `berm resume {0}` or `berm rm {0}`; `berm gc` removes all such tasks", name)};

    const auto stats = stat_work(project.checkout_of(task.record), *work, project.store.scratch());
    if (!stats) return {stats.error().message};
    Strings paths;
    for (const auto& stat : *stats) paths.push_back(stat.path.str());
    return {fmt::format("{} on {}{}{}", summarize(*stats), name.branch(), paths.empty() ? "" : ": ", some_of(paths)),
            fmt::format("next: `berm diff {0}`, then `berm merge {0}` or `berm rm {0}`", name)};
}

}  // namespace berm
