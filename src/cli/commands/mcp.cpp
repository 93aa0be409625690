// `mcp`, for tasks on this machine.

#include "base/home_path.hpp"
#include "cli/commands/commands.hpp"
#include "git/diff.hpp"
#include "mcp/server.hpp"
#include "task/result/outcome.hpp"
#include "task/result/summary.hpp"
#include "task/store/project_file.hpp"
#include "verdict/findings.hpp"

namespace berm::cli {
namespace {

class ThisMachine : public mcp::Machine {
public:
    explicit ThisMachine(const Project& project) : project_(project) {}

    [[nodiscard]] Strings options() const override { return {"--on=none"}; }
    [[nodiscard]] Path path_inside(const std::string& path) const override {
        return expand_home(path, project_.host.home);
    }

    Result<std::map<std::string, mcp::TaskStanding>> standing_of(const Strings& tasks,
                                                                 mcp::Runner& /*runner*/) override {
        std::map<std::string, mcp::TaskStanding> all;
        for (const auto& name : tasks) {
            if (auto task = project_.store.load(name))
                all[name] = {rfc3339(task->record.created), task->state() == TaskState::running};
        }
        return all;
    }

    Result<std::string> opening_of(const std::string& name, mcp::Runner& /*runner*/) override {
        const auto task = TRY(project_.store.load(name));
        return fmt::format("started the task {} in {}, with {}\n{}", name, project_.directory,
                           describe_network(task.record), join(task.record.notices, "\n"));
    }

    Result<std::string> review_of(const std::string& name, mcp::Runner& /*runner*/) override {
        auto task = TRY(project_.store.load(name));
        const auto work = TRY(work_of(project_, task));
        const auto files = TRY(stat_work(project_.checkout_of(task.record), work, project_.store.scratch()));
        const auto added = TRY(added_work_of(task));
        const auto gates = TRY(Gates::of(project_, task.record));
        Strings lines{fmt::format("{}: {}; {}", task.name(), summarize(files),
                                  name_of(gates.verdict_on(project_.repository.git, task.record, work.tip)))};
        if (const auto* found = gates.verification_of(project_.repository.git, task.record, work.tip);
            found != nullptr && found->tests)
            append(lines, describe_change(*found->tests));
        for (const auto& finding : TRY(findings_on_all(project_, task, gates, work, added))) {
            lines.push_back(fmt::format("{} {} {}{}{}", name_of(finding.severity), finding.kind, finding.place(),
                                        finding.path.empty() ? "" : ": ", finding.message));
        }
        for (const auto& file : files) lines.push_back("changed " + file.path.str());
        append(lines, TRY(describe_added(added)));
        append(lines, task.record.notices);
        std::string text;
        for (const auto& line : lines) text += inert(line) + "\n";
        return text;
    }

private:
    const Project& project_;
};

Result<int> serve(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    ThisMachine machine(project);
    TRY(mcp::serve(machine, TRY(configure(project, project.repository, arguments.sandbox)).settings,
                   arguments.sandbox));
    return 0;
}

}  // namespace

Handlers mcp_handlers() {
    return {{"mcp", serve}};
}

}  // namespace berm::cli
