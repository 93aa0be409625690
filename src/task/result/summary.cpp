#include "task/result/summary.hpp"

#include "git/diff.hpp"
#include "task/result/added.hpp"
#include "task/result/gates.hpp"
#include "task/result/outcome.hpp"
#include "task/result/task_memory.hpp"

namespace berm {

std::string describe_network(const TaskRecord& record) {
    const auto settings = record.settings();
    auto open = record.opened_for_agent;
    for (const auto& [spec, label] : {std::pair{&setting::allow, ""},
                                      {&setting::allow_read, "downloads from "},
                                      {&setting::allow_private, ""},
                                      {&setting::secrets, "the key "},
                                      {&setting::local_model, "the model "},
                                      {&setting::host_ports, "host port "}}) {
        auto words = settings.written.all(*spec);
        // Such a host only gains its private addresses.
        if (spec == &setting::allow_private)
            std::erase_if(words,
                          [&](const auto& host) { return contains(settings.written.all(setting::allow_read), host); });
        if (!words.empty()) open.push_back(label + some_of(words));
    }
    for (const auto& [words, label] :
         {std::pair{&settings.allow_git, "git fetches from "}, {&settings.allow_git_push, "git pushes to "}}) {
        if (!words->empty() && !settings.untrusted) open.push_back(label + some_of(*words));
    }
    if (settings.docker) open.emplace_back("its own containers");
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
            return record.loop ? "was cut short" : "was ended at a limit";
        case Ending::none:
        case Ending::interrupted:
            break;
    }
    return "was interrupted";
}

std::string describe_progress(const LoopState& loop) {
    return fmt::format("{} of {} done, in {}", loop.steps_done, count_of(loop.steps.size(), "step"),
                       count_of(loop.rounds, "round"));
}

Strings opening_lines(const TaskRecord& record) {
    Strings lines{fmt::format("{} {} after {} ({} sandbox), with {}", record.name, describe_ending(record),
                              describe(time_now() - record.sandbox_started), record.isolation,
                              describe_network(record))};
    append(lines, record.notices);
    return lines;
}

Strings closing_lines(const Project& project, Task& task, const std::optional<Work>& known) {
    if (task.record.throwaway) return {"nothing was kept (--rm)"};
    const auto& name = task.name();
    const auto work = known ? *known : work_of(project, task);
    if (!work) return {work.error().message};
    const auto added = added_work_of(task);
    if (!added) return {added.error().message};
    const bool is_unchanged = work->base == work->tip && !has_work(*added);
    const bool has_notes = !memory_change_of(task.folder).notes.empty();
    if (is_unchanged && has_notes)
        return {"only the agent's memory changed, so there is no branch",
                fmt::format("next: `berm review {0}`, then `berm merge {0}` or `berm rm {0} --force`", name)};
    if (is_unchanged)
        return {"nothing changed that git would keep, so there is no branch",
                fmt::format("next: `berm resume {0}{1}` or `berm rm {0}`{2}", name,
                            task.record.loop && task.record.loop->is_finished() ? " -p TEXT" : "",
                            task.record.kept.outputs.empty() && task.record.kept.copies_written.empty()
                                ? "; `berm gc` removes all such tasks"
                                : "")};

    const auto stats = stat_work(project.checkout_of(task.record), *work, project.store.scratch());
    if (!stats) return {stats.error().message};
    Strings paths;
    for (const auto& stat : *stats) paths.push_back(stat.path.str());
    const auto set_aside = attempt_of(project, task.record);
    if (!set_aside) return {set_aside.error().message};
    const auto& attempt = *set_aside;
    const auto place = attempt == work->tip ? "in the failed attempt, which is on no branch" : "on " + name.branch();
    Strings lines{fmt::format("{} {}{}{}", summarize(*stats), place, paths.empty() ? "" : ": ", some_of(paths))};
    if (work->base == work->tip) lines.clear();
    append(lines, describe_added(*added).value_or(Strings{}));
    if (has_notes) lines.emplace_back("the agent's memory changed too, and reaches yours only with the merge");
    const Gates gates(task.record, task.record.configured);
    if (attempt == work->tip) {
        lines.push_back(
            fmt::format("next: `berm diff {0}`, then `berm resume {0}` for more rounds, or `berm rm {0}`", name));
    } else if (attempt) {
        lines.push_back(
            fmt::format("next: `berm merge {0}` takes the green steps, `berm diff {0} --attempt` shows the one that "
                        "failed, and `berm resume {0}` goes on with it",
                        name));
    } else if (task.record.loop && !task.record.loop->is_finished()) {
        lines.push_back(
            fmt::format("next: `berm review {0}`; `berm merge {0}` takes the green steps, and `berm resume {0}` goes "
                        "on with the rest",
                        name));
    } else {
        const bool needs_verdict = gates.verify_command() &&
                                   gates.verdict_on(project.repository.git, task.record, work->tip) != Verdict::passed;
        lines.push_back(
            fmt::format("next: {1}`berm review {0}` and `berm diff {0}`, then `berm merge {0}` or `berm rm {0}`", name,
                        needs_verdict ? fmt::format("`berm verify {}`, ", name) : ""));
    }
    return lines;
}

}  // namespace berm
