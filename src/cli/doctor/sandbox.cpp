#include "base/tree.hpp"
#include "cli/doctor/doctor.hpp"
#include "config/planner.hpp"
#include "task/report.hpp"
#include "tiers/tier.hpp"

namespace berm::cli::doctor {
namespace {

Diagnosis examine_git() {
    const auto git = Git::find(real_path(".").value_or("/"));
    const auto answer = git ? git->run({"version"}) : Failure(git.error());
    if (!answer) return {"git", Status::failed, answer.error().message};
    const auto [major, rest] = cut(split(*answer, ' ').at(2), '.');
    const std::pair version{parse_unsigned(major).value_or(0), parse_unsigned(cut(rest, '.').first).value_or(0)};
    if (version >= decltype(version){2, 38}) return {"git", Status::ok, std::string(trim(cut(*answer, ' ').second))};
    return {"git", Status::failed, fmt::format("{} cannot work out a merge. Install 2.38 or later", trim(*answer))};
}

struct Started {
    Features features;
    Strings notices;
};

// Only a sandbox that starts and runs a command proves anything.
Result<Started> try_sandbox(const Host& host, const Options& options, std::string_view tier = "native") {
    TRY(host.make_data_folder());
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const Path project = "/project";
    auto plan = TRY(make_plan({host,
                               Configuration::of(options),
                               {"/bin/sh", "-c", "mv folder renamed"},
                               project,
                               project,
                               project / ".git"}));
    plan.workspace.layers = {scratch.path() / "layer"};
    TRY(make_folders(scratch.path() / "layer/folder"));

    const auto sandbox = TRY(TRY(find_tier(tier))->start(plan, scratch.path() / "sandbox", {Fd()}));
    auto& guest = sandbox->guest();
    guest.send(protocol::Spawn{.command = plan.command, .environment = plan.environment, .directory = project.str()});
    while (true) {
        const auto message = TRY(guest.receive(std::chrono::seconds(20)));
        if (std::holds_alternative<protocol::Failed>(message)) return protocol::Link::unexpected(message);
        const auto* exited = std::get_if<protocol::Exited>(&message);
        if (exited == nullptr) continue;
        if (exited->status != 0)
            return fail("a sandbox started, but a shell in it ended with status {}", exited->status);
        return Started{sandbox->features(), sandbox->notices()};
    }
}

void add_native(const Host& host, std::vector<Diagnosis>& found) {
    const auto trial = try_sandbox(host, Options(Options::Values{{"cpus", {"1"}}}));
    if (!trial) return found.push_back({"native", Status::failed, trial.error().message});
    found.push_back({"native", Status::ok, "a sandbox started and ran a command"});
    for (const auto& [name, value] : trial->features) {
        // The one core is this trial's, not a default.
        const auto detail = name == "cpus" ? std::string(cut(value, ' ').second) : value;
        found.push_back({name, value.starts_with("not ") ? Status::warning : Status::ok, detail});
    }
    const auto throttled = try_sandbox(host, Options(Options::Values{{"io", {"100M"}}}));
    found.push_back(
        {"io", throttled ? Status::ok : Status::warning, throttled ? "by cgroup" : throttled.error().message});
    for (const auto& notice : trial->notices) found.push_back({"notice", Status::warning, notice});
    found.push_back(
        {"data", Status::ok, fmt::format("{} ({} free)", host.data, Bytes{free_space(host.data).value_or(0)})});
}

}  // namespace

Result<> try_tier(const Host& host, std::string_view tier) {
    TRY(try_sandbox(host, {}, tier));
    return {};
}

Diagnoses examine_sandbox(const Host& host) {
    Diagnoses found{examine_git()};
    add_native(host, found);
    return found;
}

}  // namespace berm::cli::doctor
