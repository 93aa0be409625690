#include "cli/copy/task_withheld.hpp"

#include "settings/path_presets.hpp"
#include "task/result/added.hpp"
#include "task/result/gates.hpp"

namespace berm::cli {

Result<Withheld> withheld_from(const Project& project, const Task& task, Withheld::Secrets secrets) {
    const auto& record = task.record;
    const auto now = TRY(configure_again(project, record, record.options));
    auto withheld = TRY(Withheld::in(
        project.host, project.repository, record.checkout,
        {hidden_by(record.settings(), record.checkout), hidden_by(now.settings, record.checkout)}, secrets));
    for (const auto& added : record.added) {
        // A task that keeps nothing has no record there.
        const auto other = TRY(Project::around(added.checkout));
        auto part = record.throwaway ? Task{TRY(task.folder.for_part(task.folder.path())),
                                            {.name = record.name, .start = added.result, .checkout = added.checkout}}
                                     : TRY(open_part(task, added.checkout)).task;
        part.record.options.add(setting::hide, record.settings().hide);
        withheld.add(TRY(withheld_from(other, part, secrets)));
    }
    return withheld;
}

}  // namespace berm::cli
