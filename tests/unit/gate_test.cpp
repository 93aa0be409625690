#include "verdict/gate.hpp"

#include "fake_tier.hpp"
#include "task/result/outcome.hpp"
#include "verdict/verify.hpp"

namespace berm::testing {
namespace {

class Gate : public OverFakeTier {
public:
    // The task writes one file. The tests fail wherever a file says "broken", or `state` and `other` both say "new".
    void work(const Path& file, const std::string& text, Options options = {}) {
        tier.script = [=, this](const Scene& scene) {
            if (!scene.is_clean_room()) {
                scene.write(file, text);
                return Act{};
            }
            note("room");
            const bool clash = scene.read("state") == "new" && scene.read("other") == "new";
            return Act{.end = room_ends,
                       .status = scene.read("state") == "broken" || clash ? std::uint8_t{1} : std::uint8_t{0}};
        };
        ASSERT_EQ(run(options.add(setting::verify, {"check"})).value().status, 0);
        held.emplace(task());
        ASSERT_TRUE(hold_settled(project, *held));
    }

    Work whole() { return work_of(project, *held).value(); }
    Result<Verification> verify() { return verify_held(project, *held, {.work = whole()}); }

    // Empty if the gate opens.
    std::string refusal(const Strings& accepted = {}) {
        const Consent consent{.accepted = accepted, .confirm = [](const std::string& /*question*/) { return false; }};
        const auto passed = pass_findings(project, *held, whole(), consent, Taking::as_commits);
        if (!passed) return passed.error().message;
        const auto landed = verify_landing(project, *held, whole(), *passed, Taking::as_commits);
        return landed ? "" : landed.error().message;
    }

    std::optional<Task> held;
    Act::End room_ends = Act::End::exits;
};

std::string held_back_for(std::string_view kind) {
    return fmt::format("nothing was changed: t is held back. Read `berm diff t`; `--accept {}` takes it all the same",
                       kind);
}

TEST_F(Gate, OpensOnlyOnceTheWorkIsVerified) {
    work("state", "new");
    EXPECT_EQ(refusal(), held_back_for("unverified"));
    ASSERT_TRUE(verify().value().passed());
    const auto rooms = notes();
    EXPECT_EQ(refusal(), "");
    EXPECT_EQ(notes(), rooms);
}

TEST_F(Gate, StaysShutOnARedVerdictUnlessThatIsAccepted) {
    work("state", "broken");
    ASSERT_FALSE(verify().value().passed());
    EXPECT_EQ(refusal(), held_back_for("unverified"));
    EXPECT_EQ(refusal({"secret"}), held_back_for("secret,unverified"));
    EXPECT_EQ(refusal({"unverified"}), "");
}

TEST_F(Gate, TakesNoCleanRoomThatVanishesForAPass) {
    work("state", "new");
    room_ends = Act::End::vanishes;
    const auto found = verify();
    EXPECT_FALSE(found && found->passed());
    EXPECT_EQ(refusal(), held_back_for("unverified"));
}

TEST_F(Gate, VerifiesWhatWouldLandOnceTheCheckoutHasMoved) {
    work("state", "new");
    ASSERT_TRUE(verify().value().passed());
    commit("other", "harmless");
    const auto rooms = notes();
    EXPECT_EQ(refusal(), "");
    EXPECT_NE(notes(), rooms);
    commit("other", "new");
    EXPECT_TRUE(refusal().starts_with("nothing was changed: joined with your checkout, `check` failed with status 1"));
}

TEST_F(Gate, StaysShutOnAChangeToAFrozenFileThatTheTierLetThrough) {
    work("state", "new", Options().add(setting::freeze, {"state"}));
    ASSERT_TRUE(verify());
    EXPECT_EQ(refusal(), held_back_for("frozen"));
}

}  // namespace
}  // namespace berm::testing
