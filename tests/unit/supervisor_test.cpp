#include "fake_tier.hpp"
#include "task/result/outcome.hpp"

namespace berm::testing {
namespace {

class Supervising : public OverFakeTier {
public:
    void works_and(const Act& act) {
        tier.script = [act](const Scene& scene) {
            scene.write("state", "new");
            return act;
        };
    }

    void expect_work_after(Ending ending) const {
        EXPECT_EQ(task().record.ending, ending);
        EXPECT_EQ(on_branch("state"), "new");
        EXPECT_EQ(contents_of(project.repository.top / "state"), "old");
        EXPECT_FALSE(task().folder.is_running());
    }
};

TEST_F(Supervising, PassesOnOutputAndStatusAndBringsTheWorkBack) {
    works_and({.status = 3, .output = "said\n"});
    const auto ran = run().value();
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.output, "said\n");
    EXPECT_EQ(task().record.exit_code, 3);
    expect_work_after(Ending::exited);
}

TEST_F(Supervising, LeavesNoTaskWhenTheSandboxDoesNotStart) {
    tier.script = [](const Scene& /*scene*/) -> Result<Act> { return fail("no room"); };
    EXPECT_EQ(run().error().message, "no room");
    EXPECT_EQ(project.store.task_names(), Strings{});
    EXPECT_EQ(project.store.unstarted_names(), Strings{});
    EXPECT_EQ(project.repository.git.run({"for-each-ref", "refs/berm", "refs/heads/agent"}).value(), "");
}

TEST_F(Supervising, ReportsATimeoutThoughTheCommandThenExitsWithZero) {
    works_and({.end = Act::End::waits_for_stop});
    EXPECT_EQ(run(Options().add(setting::timeout, {"1s"})).value().status, exit_status::timed_out);
    expect_work_after(Ending::timed_out);
}

TEST_F(Supervising, EndsAGuestThatIgnoresAStop) {
    works_and({.end = Act::End::ignores_stop});
    EXPECT_EQ(run(Options().add(setting::timeout, {"1s"})).value().status, exit_status::timed_out);
    expect_work_after(Ending::timed_out);
}

TEST_F(Supervising, KeepsTheWorkOfAGuestThatVanishes) {
    works_and({.end = Act::End::vanishes});
    EXPECT_EQ(run().value().status, exit_status::berm_failed);
    EXPECT_EQ(task().record.exit_code, std::nullopt);
    expect_work_after(Ending::interrupted);
}

TEST_F(Supervising, EndsATaskAtALimitAndSaysWhich) {
    works_and({.end = Act::End::breaks_limit});
    EXPECT_EQ(run().value().status, exit_status::killed);
    EXPECT_TRUE(contains(task().record.notices, "the fake limit was reached"));
    expect_work_after(Ending::over_limit);
}

TEST_F(Supervising, KeepsTheSandboxUntilItsWorkHasComeBack) {
    works_and({});
    tier.loses_collector = true;
    const auto ran = run().value();
    EXPECT_EQ(ran.status, exit_status::berm_failed);
    EXPECT_TRUE(ran.summary.back().starts_with("the work is safe in"));
    EXPECT_EQ(on_branch("state"), "(none)");

    tier.loses_collector = false;
    auto held = task();
    ASSERT_TRUE(hold_settled(project, held));
    EXPECT_EQ(on_branch("state"), "new");
}

}  // namespace
}  // namespace berm::testing
