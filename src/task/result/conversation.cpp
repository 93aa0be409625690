#include "task/result/conversation.hpp"

#include "base/digest.hpp"
#include "base/files.hpp"
#include "tiers/tier.hpp"

namespace berm {
namespace {

Path folder_in(const TaskFolder& folder) {
    return folder.path() / "conversation";
}

}  // namespace

Path kept_path(const TaskFolder& folder, const Path& in_home) {
    return folder_in(folder) / digest_of({in_home.str()});
}

bool has_conversation(const TaskFolder& folder) {
    return !names_in(folder_in(folder)).empty();
}

Result<> keep_conversation(const Project& project, const Task& task) {
    const auto tier = project.tiers.find(task.record.isolation);
    if (!tier || task.record.kept_in_home.empty() || !make_folders(folder_in(task.folder), 0700)) return {};
    std::vector<HomeMove> moves;
    moves.reserve(task.record.kept_in_home.size());
    for (const auto& path : task.record.kept_in_home) moves.push_back({kept_path(task.folder, path), path});
    return (*tier)->take_from_home(task.sandbox(), moves);
}

}  // namespace berm
