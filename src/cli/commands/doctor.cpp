#include "cli/doctor/doctor.hpp"

#include "base/console.hpp"
#include "cli/commands/commands.hpp"
#include "tiers/tiers.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec fix_option{"fix", Takes::nothing, "",
                                "Install the AppArmor profile, where one is needed; it uses sudo"};
constexpr OptionSpec prove_option{"prove", Takes::nothing, "", "Instead, try to get out of a sandbox, against decoys"};

using doctor::Status;

Diagnosis examine_git() {
    const auto git = Git::find(real_path(".").value_or("/"));
    const auto answer = git ? git->run({"version"}) : Failure(git.error());
    if (!answer) return {"git", Status::failed, answer.error().message};
    const auto [major, rest] = cut(split(*answer, ' ').at(2), '.');
    const std::pair version{parse_unsigned(major).value_or(0), parse_unsigned(cut(rest, '.').first).value_or(0)};
    if (version >= decltype(version){2, 34}) return {"git", Status::ok, std::string(trim(cut(*answer, ' ').second))};
    return {"git", Status::failed, fmt::format("{} is too old. Install 2.34 or later", trim(*answer))};
}

Result<int> diagnose(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto host = TRY(Host::find());
    Diagnoses found;
    // A profile does not reach a program that is running already.
    if (options.has(fix_option) && TRY(doctor::fix_apparmor())) return 0;
    if (options.has(prove_option)) {
        found = TRY(doctor::prove_containment(host));
    } else {
        // Only the user's own settings, since `doctor` is about the machine and not a project.
        const auto settings = TRY(Configuration::load(host, "/", std::nullopt, options)).settings;
        const auto tiers = Tiers::built_in();
        found = {examine_git()};
        for (const auto* tier : tiers.all) append(found, tier->examine(host, settings));
        const auto usual = tiers.ready(Settings(), host.data);
        found.push_back(
            {"auto", usual ? Status::ok : Status::failed, usual ? (*usual)->name() : usual.error().message});
        const bool can_fetch = find_program("skopeo", safe_search_path()).has_value();
        found.push_back(
            {"images", Status::ok,
             can_fetch ? "skopeo fetches them" : "from files and engines only; a registry needs the package skopeo"});
        const bool can_build = find_program("buildah", safe_search_path()).has_value();
        found.push_back(
            {"builds", Status::ok,
             can_build ? "Buildah makes them, in a sandbox" : "none; a Dockerfile needs the package buildah"});
        append(found, doctor::examine_rig(host));
        append(found, doctor::examine_model_server(settings));
        append(found, doctor::examine_agents(host, usual.has_value()));
    }
    if (options.has(json_option)) {
        print(diagnoses_as_json(found));
    } else {
        for (const auto& one : found)
            print(fmt::format("{:8} {:16} {}\n", name_of(one.status), inert(one.name), inert(one.detail)));
    }
    return std::ranges::count(found, Status::failed, &Diagnosis::status) == 0 ? 0 : 1;
}

}  // namespace

Command doctor_command() {
    Command command{
        .name = "doctor",
        .summary = "Check the sandbox, the machine, the model server and the agents, and say how to mend each fault",
        .run = diagnose,
        .options = {fix_option, prove_option, json_option},
        .has_project = false};
    for (const auto* spec : all_settings()) {
        if (*spec->doctor_help != '\0')
            command.options.push_back({spec->name, spec->takes, spec->placeholder, spec->doctor_help});
    }
    return command;
}

}  // namespace berm::cli
