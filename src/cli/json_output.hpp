#pragma once

// What commands print with --json. Scripts rely on these fields.

#include <span>

#include "git/diff.hpp"
#include "protocol/ledger_file.hpp"
#include "protocol/terminal_messages.hpp"
#include "task/result/gates.hpp"
#include "task/store/task.hpp"
#include "tiers/tier.hpp"

namespace berm {

struct TaskView {
    TaskRecord record;
    TaskState state;
    std::optional<ObjectId> tip;      // of the branch, if there is one
    std::optional<ObjectId> attempt;  // of a loop in which no step passed
    Verdict verdict{};
    std::optional<protocol::Status> status;  // if its supervisor was asked, and answered
    protocol::Ledger ledger;

    [[nodiscard]] bool is_merged() const { return tip && tip == record.taken; }
};

std::string tasks_as_json(const std::vector<TaskView>& tasks);
std::string task_as_json(const TaskView& task, const std::vector<FileStat>& files);
std::string diff_as_json(const std::vector<FileStat>& files, const std::optional<std::string>& patch);

// A task of any repository, as `watch` and `approvals` see it.
struct LiveTask {
    TaskRecord record;
    TaskState state;
    Path folder;
    std::optional<protocol::Status> status;  // if its supervisor answered
    std::string last_decision;
    protocol::Ledger ledger;

    [[nodiscard]] std::span<const protocol::Question> questions() const {
        return status ? status->waiting : std::span<const protocol::Question>();
    }
};
std::string questions_as_json(const std::vector<LiveTask>& tasks);
std::string live_tasks_as_json(const std::vector<LiveTask>& tasks);

struct PlanRow {
    std::string key;
    std::string value;
    std::string source;
    bool applied = true;
};
struct Reasoning {
    std::string subject;
    std::string answer;
    std::string why;
    std::string source;
};
std::string explanation_as_json(const std::vector<PlanRow>& plan, const std::vector<Reasoning>& answers);
std::string trust_as_json(bool trusted, const std::vector<PlanRow>& opened);

std::string collection_as_json(const Strings& removed, const Strings& kept, std::size_t layers_removed);

}  // namespace berm
