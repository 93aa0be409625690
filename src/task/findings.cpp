#include "task/findings.hpp"

#include "review/change/change.hpp"
#include "rules/globs.hpp"
#include "task/project_file.hpp"
#include "workspace/diff.hpp"

namespace berm {

Result<review::Findings> findings_on(const Project& project, const TaskRecord& record, const Work& work) {
    review::Findings findings;
    // What was frozen when the task ran, and what is now.
    const auto then = Globs::in_project(record.all_options().all("freeze"), record.checkout);
    const auto now = Globs::in_project(TRY(configure(project, project.repository, {})).options.all("freeze"),
                                       project.repository.top);
    if (!then.empty() || !now.empty()) {
        for (const auto& file : TRY(stat_work(project.checkout_of(record), work, project.store.scratch()))) {
            if (then.match(file.path) || now.match(file.path))
                findings.push_back({"frozen", review::Severity::block, file.path, "it is frozen"});
        }
    }
    append(findings, TRY(review::findings_in(project.checkout_of(record), work, project.store.scratch(),
                                             {contains(then.lines(), "@tests") || contains(now.lines(), "@tests")})));
    for (const auto& server : record.network_paths) {
        findings.push_back(
            {"network-path",
             review::Severity::note,
             {},
             fmt::format("the task had the MCP server {}, through which outside text could steer it", server)});
    }
    return findings;
}

}  // namespace berm
