#include "task/store/record.hpp"

#include "base/json.hpp"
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

void expect_within(const Json& part, const Json& whole) {
    if (part.is_object()) {
        for (const auto& field : part.get_object()) expect_within(field.value(), whole.at(field.key()));
    } else if (part.is_array() && part.get_array().size() == whole.as_array().size()) {
        for (std::size_t at = 0; at < part.get_array().size(); ++at) expect_within(part.at(at), whole.at(at));
    } else {
        EXPECT_EQ(part, whole);
    }
}

TEST(Records, OfFormat1OpenWhole) {
    const auto record = parse_record(format_1).value();
    EXPECT_EQ(record.command, (Strings{"make", "test"}));
    EXPECT_EQ(record.ending, Ending::timed_out);
    expect_within(parse_json(format_1).value(), parse_json(to_text(record)).value());
}

TEST(Records, KeepTheFieldsThatAreOptional) {
    auto fields = parse_json(format_1).value();
    const auto more =
        parse_json(
            R"({"configured":{"hide":["a"]},"approved":["any `git push`"],"kept_in_home":[".a/b"],)"
            R"("agent":{"name":"claude","prompt":"fix","arguments":["-v"]},"network_paths":["web"],"opened_for_agent":["a key"]})")
            .value();
    const auto id = std::string(40, '5');
    fields.get_object()["start_is_foreign"] = true;
    fields.get_object()["loop"] = {{"steps", to_json(Strings{"one", "two"})},
                                   {"command", to_json(Strings{"sh"})},
                                   {"green", id},
                                   {"steps_done", 1},
                                   {"rounds", 3},
                                   {"failure", "red"},
                                   {"is_under_way", false},
                                   {"branch_has_attempt", true}};
    fields.get_object()["verifications"] = boost::json::array(
        1, boost::json::object{
               {"commit", id}, {"tree", id}, {"gates", "g"}, {"status", 1}, {"explanation", "e"}, {"output", "o"}});
    for (const auto& field : more.get_object()) fields.get_object()[field.key()] = field.value();
    fields.at("unexported").get_object()["hidden"] = to_json(Strings{"a"});
    fields.at("unexported").at("repositories").at(0).get_object()["stands_for"] = std::string(40, '4');
    const auto record = parse_record(json_line(fields)).value();
    expect_within(fields, parse_json(to_text(record)).value());
    EXPECT_TRUE(record.verifications.at(0).has(Fault::unverified));
    fields.at("verifications").at(0).at("status") = 0;
    EXPECT_TRUE(parse_record(json_line(fields)).value().verifications.at(0).passed());
}

TEST(Records, KeepAVerdictsEvidence) {
    auto record = parse_record(format_1).value();
    Verification found{record.start, record.start};
    found.objections = {{Fault::changed_test, "one"}, {Fault::already_failing, "two"}};
    found.tests = Evidence{.runners = {"pytest"}, .passed = 3, .proved = {2000, {"a::b"}}};
    found.held_out = HeldOutEvidence{1, {1, {"c"}}, "output"};
    found.is_proved = true;
    record.verifications = {found};
    const auto again = parse_record(to_text(record)).value();
    EXPECT_EQ(to_text(again), to_text(record));
    EXPECT_EQ(again.verifications.at(0).tests->proved.count, 2000U);
    EXPECT_FALSE(again.verifications.at(0).passes_with({"changed-test"}));
    EXPECT_TRUE(again.verifications.at(0).passes_with({"changed-test", "already-failing"}));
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
