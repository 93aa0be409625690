#include "tiers/trial.hpp"

#include "base/tree.hpp"
#include "boundary/git/git.hpp"

namespace berm {

Result<TrialSandbox> try_sandbox(const Host& host, const Tier& tier, const Settings& settings) {
    TRY(host.make_data_folder());
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const Path project = "/project";
    auto plan = TRY(make_plan(
        {host, {.settings = settings}, {"/bin/sh", "-c", "mv folder renamed"}, project, project, project / ".git"}));
    plan.workspace.layers = {scratch.path() / "layer"};
    TRY(make_folders(scratch.path() / "layer/folder"));

    const auto sandbox = TRY(tier.start(plan, scratch.path() / "sandbox", {settings, Fd()}));
    auto& guest = sandbox->guest();
    guest.send(protocol::Spawn{.command = plan.command, .environment = plan.environment, .directory = project.str()});
    while (true) {
        const auto message = TRY(guest.receive(std::chrono::seconds(20)));
        if (std::holds_alternative<protocol::Failed>(message)) return protocol::unexpected(message);
        const auto* exited = std::get_if<protocol::Exited>(&message);
        if (exited == nullptr) continue;
        if (exited->status != 0)
            return fail("a sandbox started, but a shell in it ended with status {}", exited->status);
        return TrialSandbox{sandbox->features(), sandbox->notices()};
    }
}

Diagnosis examine_engine(const Host& host, const Tier& tier, const std::string& program) {
    using Status = Diagnosis::Status;
    if (!find_program(program, safe_search_path()))
        return {tier.name(), Status::ok, fmt::format("not installed; that tier needs `{}`", program)};
    const auto trial = try_sandbox(host, tier, Settings());
    return {tier.name(), trial ? Status::ok : Status::warning,
            trial ? "a sandbox started and ran a command" : trial.error().message};
}

}  // namespace berm
