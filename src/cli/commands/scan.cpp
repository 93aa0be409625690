
#include <unistd.h>

#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "cli/tasks/finding_json.hpp"
#include "review/reviewer.hpp"

namespace berm::cli {
namespace {

Result<int> scan_path(const Arguments& arguments) {
    const auto scan = TRY(review::scan_folder(arguments.task().value_or(".")));
    if (arguments.options.has(json_option)) {
        print(json_line(boost::json::object{{"findings", review::findings_to_json(scan.findings)},
                                            {"files", scan.files},
                                            {"caveat", review::what_a_scan_misses}}));
    } else {
        print(fmt::format("{}{}{}.\n{}\n", review::findings_as_text(scan.findings, wants_colour(STDOUT_FILENO)),
                          scan.findings.empty() ? "" : "\n", review::summarize(scan), review::what_a_scan_misses));
    }
    return std::ranges::any_of(scan.findings, &review::Finding::holds_back) ? 1 : 0;
}

}  // namespace

Command scan_command() {
    return {.name = "scan",
            .summary = "List what a folder would run, and what it says to agents, running none of it",
            .run = scan_path,
            .tasks = TaskWords::one,
            .options = {json_option},
            .has_project = false};
}

}  // namespace berm::cli
