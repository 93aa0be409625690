#include "task/record.hpp"

#include "property.hpp"

namespace berm::testing {
namespace {

// As format 1 wrote it. Every later berm must open this text, so it never changes.
constexpr std::string_view format_1 =
    R"({"format":1,"name":"fix","start":"1111111111111111111111111111111111111111","created":1700000000000,)"
    R"("checkout":"/p","directory":"/p/src","command":["make","test"],"options":{"memory":["1G"]},"throwaway":false,)"
    R"("sandbox_number":2,"isolation":"native","features":{"seccomp":"on"},"allowed_later":["a.test"],)"
    R"("sandbox_started":1700000001000,)"
    R"("unexported":{"repositories":[{"prefix":"","start":"2222222222222222222222222222222222222222",)"
    R"("layer":"source_a-b"}],"carried":["node_modules"],"carried_layers":["carried_c-d"]},"ending":"timed-out",)"
    R"("exit_code":124,"notices":["note"],"taken":"3333333333333333333333333333333333333333","taken_as":null,)"
    R"("conflicts":["a.c"],"markers_in_history":true,)"
    R"("submodules":["lib"],"kept_layers":["/d/changes"],"worktree":"/p-fix"})"
    "\n";

TEST(Records, OfFormat1OpenWhole) {
    const auto record = parse_record(format_1).value();
    EXPECT_EQ(record.command, (Strings{"make", "test"}));
    EXPECT_EQ(record.ending, Ending::timed_out);
    EXPECT_EQ(to_text(record), format_1);
}

TEST(Records, FromANewerBermSaySo) {
    EXPECT_EQ(error_of(parse_record(R"({"format":2})")), "it has format 2, from a newer berm. Upgrade berm to open it");
}

TEST(Records, KeepAnyCommand) {
    for_all([](const Strings& command) {
        auto record = parse_record(format_1).value();
        record.command = command;
        RC_ASSERT(parse_record(to_text(record)).value().command == command);
    });
}

TEST(Records, ThatAreCutShortAreCalledDamaged) {
    for_all([] {
        const auto length = *rc::gen::inRange<std::size_t>(0, format_1.size() - 1);
        RC_ASSERT(error_of(parse_record(format_1.substr(0, length))) == "it is damaged");
    });
}

}  // namespace
}  // namespace berm::testing
