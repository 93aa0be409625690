#pragma once

// A tier whose sandboxes run no command, but act out a script, and a project that uses it. The collector is the real
// one.

#include <gtest/gtest.h>

#include "base/tree.hpp"
#include "task/launch/headless.hpp"
#include "tiers/native/folder_tier.hpp"

namespace berm::testing {

// For a step that a test takes for granted.
inline void must(const Result<>& done) {
    if (!done) throw std::runtime_error(done.error().message);
}

// What a script is shown. It runs in the supervisor's process, so it can report only through files.
struct Scene {
    const Plan& plan;
    Path files;  // the sandbox's copy of the project

    [[nodiscard]] bool is_clean_room() const { return plan.reports_tests; }
    [[nodiscard]] std::string read(const Path& file) const;
    void write(const Path& file, std::string_view text) const;
};

// What the guest does once it is told to run the command.
struct Act {
    enum class End : std::uint8_t { exits, waits_for_stop, ignores_stop, vanishes, breaks_limit };
    End end = End::exits;
    std::uint8_t status = 0;
    std::string output;
};

class FakeTier : public native::FolderTier {
public:
    std::function<Result<Act>(const Scene&)> script;
    bool loses_collector = false;

    [[nodiscard]] Isolation isolation() const override { return Isolation::native; }
    [[nodiscard]] Diagnoses examine(const Host& /*host*/, const Settings& /*settings*/) const override { return {}; }
    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                         const Starter& starter) const override;
    [[nodiscard]] Result<protocol::ExportLink> run_collector(const CollectorRoot& root,
                                                             const Path& state) const override;
};

// A repository whose one commit has the file `state`, which reads "old".
class OverFakeTier : public ::testing::Test {
public:
    OverFakeTier();

    // Runs the task `t` to its end.
    [[nodiscard]] Result<Collected> run(const Options& options = {}) const;
    [[nodiscard]] Task task() const;
    [[nodiscard]] std::string on_branch(const std::string& file) const;
    void commit(const Path& file, std::string_view text) const;
    // Scripts note what they did here.
    void note(const std::string& line) const;
    [[nodiscard]] std::string notes() const;

    static LaunchRequest request_with(const Options& options);
    static NewTask wanted() { return {TaskName::parse("t").value()}; }

    ScratchFolder scratch = ScratchFolder::make_in("/var/tmp").value();
    FakeTier tier;
    Project project;
};

}  // namespace berm::testing
