#pragma once

// All that berm remembers of a task, as its task.json stores it.

#include "agents/agent_run.hpp"
#include "base/units.hpp"
#include "layers/workspace.hpp"
#include "settings/settings.hpp"
#include "task/store/evidence.hpp"

namespace berm {

// The version of a task's folder: its record, its log and its sandboxes. A later berm must open every earlier one.
constexpr int record_format = 1;

enum class Ending : std::uint8_t { none, exited, timed_out, stopped, over_limit, interrupted };

// What the clean rooms found. It holds for this tree and these gates, and for no others.
struct Verification {
    ObjectId commit;
    ObjectId tree;
    std::string gates;        // a digest
    int status = 0;           // the verify command's, on the result
    std::string explanation;  // "`npm test` passed after 3s"
    std::string output;       // the end of it, where it failed
    std::vector<Objection> objections;
    std::optional<Evidence> tests;  // nothing where the runner gave no report
    std::optional<HeldOutEvidence> held_out;
    bool is_proved = false;         // some test fails without the change
    Strings rerun_files;            // changed test files that also ran on the result as the start has them
    std::string sign_of_no_runner;  // a line of its output; not stored

    [[nodiscard]] bool passed() const { return objections.empty(); }
    [[nodiscard]] bool has(Fault fault) const { return berm::has(objections, fault); }
    // Whether it passed but for objections of these kinds.
    [[nodiscard]] bool passes_with(const Strings& accepted) const {
        return std::ranges::all_of(objections,
                                   [&](const Objection& one) { return contains(accepted, name_of(one.fault)); });
    }
};

// What a loop knows of a step beside its prompt.
struct StepNote {
    std::size_t number = 0;    // in the plan, from 1
    std::string verify;        // its own command, if any
    std::optional<Work> work;  // what made it green, or the attempt that was passed over
    std::string stuck;         // why it was passed over
};

struct LoopState {
    Strings steps;    // their prompts: first those that are done, and last those that were passed over
    Strings command;  // empty where the task's agent does the work
    ObjectId green;   // the commit of the last step that passed, or the start
    std::size_t steps_done = 0;
    int rounds = 0;
    std::string failure;  // what the next round is told
    bool is_under_way = true;
    bool branch_has_attempt = false;    // it was put back, and has not been judged since
    Strings accepted;                   // kinds of finding that do not keep a step from being done
    std::optional<Work> before_move;    // the start and the green commit, until a move that conflicted is green
    std::optional<ObjectId> half_done;  // the tree that the agent left when it last ended with an error
    std::vector<StepNote> notes;        // in the order of the steps; it may be shorter
    std::string context;                // the plan's prose
    std::string stop_reason;            // why it last ended without being green

    [[nodiscard]] StepNote note_on(std::size_t step) const {
        return step < notes.size() ? notes[step] : StepNote{step + 1};
    }
    [[nodiscard]] bool is_finished() const { return steps_done >= steps.size(); }
};

// What a task keeps beside its branch.
struct KeptState {
    // Of its latest sandbox.
    struct Places {
        std::vector<Path> shares;
        std::vector<Path> copies;         // those of the shares that the user named
        std::vector<Path> given_in_home;  // berm writes these anew at each start
    } places;
    Strings outputs;  // they are work until the task is merged
    Strings copies_written;
    Bytes size;
};

// A repository that --with adds to a task. It has a task of the same name, which holds its branch and its verdicts.
struct AddedRepository {
    Path checkout;
    ObjectId result;  // what clean rooms see of it
    ObjectId tree;    // of the result
};

// For the task in such a repository: the task that has the sandbox.
struct MainTask {
    Path checkout;
    Path sandbox;
    std::size_t share = 0;  // the sandbox's share that is this repository
};

// What commands changed while a supervisor or a loop had the record. The record's next holder takes them in.
struct Amendments {
    std::optional<ObjectId> taken;
    Path worktree;
    std::optional<Options> options;  // in place of the record's
    std::vector<Verification> verifications;
    std::optional<Synced> synced;
    int synced_sandbox = 0;
};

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
    Strings network_paths;                  // the MCP servers through which text came and went
    bool start_is_foreign = false;          // it is no state of the user's checkout, so its setup serves no other
    std::optional<std::string> started_on;  // the checkout's branch then; nothing if the task sees only its start
    std::optional<LoopState> loop;
    std::vector<Verification> verifications;  // the latest last
    std::vector<AddedRepository> added;
    std::optional<MainTask> main_task;
    // Where the task committed uncommitted work of the user's: from its last such commit to one of what it left.
    std::optional<Work> users_rest;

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
    KeptState kept;
    Path worktree;  // made by `berm open`

    [[nodiscard]] Settings settings() const { return Settings(configured.followed_by(options)); }
};

std::string to_text(const TaskRecord& record);
Result<TaskRecord> parse_record(std::string_view text);
std::string to_text(const Amendments& amendments);
Result<Amendments> parse_amendments(std::string_view text);

// Adds a verdict in place of any on the same tree, and forgets an old one once there are many.
void add_verification(std::vector<Verification>& all, const Verification& found);

std::string_view name_of(Ending ending);

}  // namespace berm
