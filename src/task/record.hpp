#pragma once

#include "config/options.hpp"
#include "rules/agent_run.hpp"
#include "rules/task_name.hpp"
#include "task/timestamp.hpp"
#include "workspace/workspace.hpp"

namespace berm {

// The version of a task's folder: its record, its log and its sandboxes. A later berm must open every earlier one.
constexpr int record_format = 1;

enum class Ending : std::uint8_t { none, exited, timed_out, stopped, over_limit, interrupted };

struct TaskRecord {
    TaskName name;
    // The task's own work is what its branch has beyond this.
    ObjectId start;
    Timestamp created;
    Path checkout;
    Path directory;
    Strings command;
    Options options;  // as they were typed
    bool throwaway = false;
    Strings approved;  // the scopes of questions that were answered "for this task"
    std::optional<AgentRun> agent;
    std::vector<Path> kept_in_home;
    Strings network_paths;  // the MCP servers through which text came and went

    // Of the latest sandbox.
    int sandbox_number = 0;
    Options configured;  // what the files said
    Strings opened_for_agent;
    std::string isolation;
    std::vector<std::pair<std::string, std::string>> features;
    Strings allowed_later;  // by `berm allow`
    Timestamp sandbox_started;
    std::optional<Given> unexported;  // set until its work has come back
    Ending ending = Ending::none;
    std::optional<int> exit_code;
    Strings notices;

    std::optional<ObjectId> taken;     // the tip that was last merged or applied
    std::optional<ObjectId> taken_as;  // the commit that it became, unless it was applied
    Strings conflicts;                 // files that were left with conflict markers
    bool markers_in_history = false;   // so its commits are merged as one
    std::vector<Path> submodules;      // those that have refs of this task
    std::vector<Path> kept_layers;     // they hold work that is on no branch
    Path worktree;                     // made by `berm open`

    [[nodiscard]] Options all_options() const { return configured.followed_by(options); }
};

std::string to_text(const TaskRecord& record);
Result<TaskRecord> parse_record(std::string_view text);

std::string_view name_of(Ending ending);

}  // namespace berm
