#pragma once

// A task keeps its ignored files and its home until it is removed. Only its own next sandbox sees them.

#include "task/store/project.hpp"

namespace berm {

// Puts on record what the end of this plan's sandbox must know to keep its files.
void note_places(TaskRecord& record, const Plan& plan, const Host& host);
// Takes the files from a sandbox that has ended, in place of the earlier ones, and names them in the record's notices.
Result<> keep_task_files(Task& task, const LeftFiles& left, const Given& given, std::vector<Path> ignored,
                         const Path& home);
// Adds the kept files to a workspace. What is now tracked, hidden or frozen is set aside first.
Result<> offer_task_files(Task& task, const WorkspaceRequest& request, WorkspacePlan& workspace, const Given& given,
                          const LayerStore& layers);
Result<> drop_task_files(Task& task);

Path kept_folder(const TaskFolder& folder);

// An agent's conversation is the paths of its home that its preset names. The host moves them, and reads none of them.
// `keep_conversation` takes them out of the task's latest sandbox, which has ended.
Result<> keep_conversation(const Project& project, const Task& task);
Path kept_path(const TaskFolder& folder, const Path& in_home);
bool has_conversation(const TaskFolder& folder);
// The UUID in the name of the conversation's newest .jsonl file. Empty if there is none.
std::string latest_session(const TaskFolder& folder);

}  // namespace berm
