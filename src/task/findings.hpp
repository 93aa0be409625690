#pragma once

#include "task/project.hpp"
#include "workspace/history.hpp"

namespace berm {

// What a user should know before taking a task's work. berm does not read the code for these.
struct Finding {
    enum class Severity : std::uint8_t { block, note };
    std::string kind;
    Severity severity{};
    Path path;
    std::string message;
};

Result<std::vector<Finding>> findings_on(const Project& project, const TaskRecord& record, const Work& work);

}  // namespace berm
