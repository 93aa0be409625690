#include "task/launch/shell_line.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

TEST(ShellLine, NamesTheScriptsThatItRunsAndNotTheirArguments) {
    EXPECT_EQ(names_of(scripts_of_command("CI=1 sh -e ./check.sh src/a.py && cd app || exit; ./gradlew test")),
              (Strings{"check.sh", "app/gradlew"}));
    EXPECT_EQ(names_of(scripts_of_command("/usr/bin/python3 -m pytest calc.py; mypy a.py; /bin/true")), Strings{});
}

TEST(ShellLine, OfAnyShapeGivesNormalPaths) {
    for_all([] {
        for (const auto& path : scripts_of_command(*text_from({"sh", "cd", " ", ";", "..", "/", "a", "-m", "'", "="})))
            RC_ASSERT(path == path.normal());
    });
}

}  // namespace
}  // namespace berm::testing
