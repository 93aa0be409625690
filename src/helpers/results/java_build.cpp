#include <set>

#include "helpers/results/parsers.hpp"

namespace berm::results {

void read_java_build(std::string_view screen, Tally& tally) {
    std::set<std::string, std::less<>> uncompiled;
    const auto add_uncompiled = [&](std::string_view runner, std::string_view name) {
        tally.add_runner(runner);
        if (uncompiled.emplace(name).second) tally.add(name, "", TestOutcome::unloadable);
    };
    const auto cut_short = [&](std::string_view runner) {
        tally.add_runner(runner);
        tally.cut_short();
    };
    for_each_line(screen, [&](std::string_view line) {
        if (line.starts_with("[ERROR] Failed to execute goal ") && mentions(line, "Compilation failure")) {
            add_uncompiled("maven", before(after(line, " on project "), ":"));
        } else if (line.starts_with("[ERROR] ") &&
                   mentions(line, "The forked VM terminated without properly saying goodbye")) {
            cut_short("maven");
        } else if (line.starts_with("[INFO] --- maven-surefire-plugin:") || line.starts_with("[INFO] --- surefire:")) {
            tally.add_runner("maven");
        } else if (skip_prefix(line, "Execution failed for task '")) {
            const auto task = before(line, "'");
            if (mentions(task, ":compile")) add_uncompiled("gradle", task);
        } else if (line.starts_with("> Task :") && line.ends_with(":test NO-SOURCE")) {
            tally.add_runner("gradle");
        } else if (trim(line).starts_with("> ") && mentions(line, "Gradle Test Executor") &&
                   (mentions(line, "finished with non-zero exit value") ||
                    mentions(line, "Could not complete execution"))) {
            cut_short("gradle");
        }
    });
}

}  // namespace berm::results
