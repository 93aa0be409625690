#include "fake_tier.hpp"
#include "task/store/project_file.hpp"
#include "verdict/loop/driver.hpp"

namespace berm::testing {
namespace {

class Rounds : public OverFakeTier {
public:
    // Each round writes the next of `attempts` into `state`, and the tests pass where that starts with "good".
    bool drive(const Strings& steps, const Strings& attempts, const std::string& most_rounds = "5") {
        tier.script = [=, this](const Scene& scene) {
            if (scene.is_clean_room()) {
                const auto state = scene.read("state");
                return state.starts_with("good") ? Act{} : Act{.status = 1, .output = "saw " + state + "\n"};
            }
            const auto round = split(notes(), '\n').size();
            note(prompt_in(scene.plan));
            scene.write("state", attempts.at(std::min(round, attempts.size() - 1)));
            return Act{};
        };
        const auto options = Options().add(setting::verify, {"check"}).add(setting::max_rounds, {most_rounds});
        const auto request = request_with(options);
        auto looping =
            begin_task(project, wanted(), configure(project, project.repository, options).value(), request).value();
        looping.record.loop = {steps, request.command, looping.record.start};
        must(check_start(project, looping));
        const auto follow = [](Launched launched) { return collect(std::move(launched)); };
        return drive_loop(project, looping, {.wiring = request.wiring, .follow = follow}).value();
    }

    [[nodiscard]] LoopState state() const { return task().record.loop.value(); }
    [[nodiscard]] std::string subjects() const {
        return project.repository.git.run({"log", "--format=%s", "HEAD..agent/t"}).value();
    }

private:
    // On one line.
    static std::string prompt_in(const Plan& plan) {
        auto prompt = std::ranges::find(plan.system_files, Path("/etc/berm/prompt"), &PlannedFile::path)->content;
        std::ranges::replace(prompt, '\n', ' ');
        return prompt;
    }
};

TEST_F(Rounds, TellEachTheLastFailureAndBecomeOneCommit) {
    EXPECT_TRUE(drive({"Mend it"}, {"bad", "good"}));
    const auto told = notes();
    const auto prompts = split(told, '\n');
    ASSERT_EQ(prompts.size(), 2U);
    EXPECT_TRUE(prompts[0].starts_with("Mend it") && prompts[0].find("saw old") != std::string::npos);
    EXPECT_TRUE(prompts[1].find("saw bad") != std::string::npos);
    EXPECT_EQ(on_branch("state"), "good");
    EXPECT_EQ(subjects(), "Mend it\n");
}

TEST_F(Rounds, EndAtTheCap) {
    EXPECT_FALSE(drive({"Mend it"}, {"bad 1", "bad 2", "good"}, "2"));
    EXPECT_EQ(state().rounds, 2);
    EXPECT_EQ(state().steps_done, 0U);
}

TEST_F(Rounds, EndOnceTwoInARowChangeNothing) {
    EXPECT_FALSE(drive({"Mend it"}, {"bad"}));
    EXPECT_EQ(state().rounds, 3);
}

TEST_F(Rounds, LeaveOnlyGreenStepsOnTheBranch) {
    EXPECT_FALSE(drive({"First", "Second", "Third"}, {"good 1", "good 2", "bad"}, "1"));
    EXPECT_EQ(state().steps_done, 2U);
    EXPECT_EQ(on_branch("state"), "good 2");
    EXPECT_EQ(subjects(), "Second\nFirst\n");
}

}  // namespace
}  // namespace berm::testing
