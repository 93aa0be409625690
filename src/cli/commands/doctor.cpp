#include "cli/doctor/doctor.hpp"

#include "base/console.hpp"
#include "cli/command.hpp"

namespace berm::cli {
namespace {

Result<int> diagnose(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto host = TRY(Host::find());
    Diagnoses found;
    // A profile does not reach a program that is running already.
    if (options.has("fix") && TRY(doctor::fix_apparmor())) return 0;
    if (options.has("prove")) {
        found = TRY(doctor::prove_containment(host));
    } else {
        // The user's own file alone: this is about the machine.
        const auto configuration = TRY(Configuration::load(host, "/", std::nullopt, options));
        found = doctor::examine_sandbox(host);
        append(found, doctor::examine_machines(host));
        append(found, doctor::examine_containers(host));
        append(found, doctor::examine_cluster(host, configuration.options));
        append(found, doctor::examine_rig(host));
        append(found, doctor::examine_model_server(configuration.options));
        append(found, doctor::examine_agents(host));
    }
    if (options.has("json")) {
        print(diagnoses_as_json(found));
    } else {
        for (const auto& one : found)
            print(fmt::format("{:8} {:16} {}\n", name_of(one.status), inert(one.name), inert(one.detail)));
    }
    return std::ranges::any_of(found, [](const Diagnosis& one) { return one.status == Diagnosis::Status::failed; }) ? 1
                                                                                                                    : 0;
}

}  // namespace

Command doctor_command() {
    return {
        .name = "doctor",
        .summary = "Check the sandbox, the machine, the model server and the agents, and say how to mend each fault",
        .run = diagnose,
        .options = {{"fix", Takes::nothing, "", "Install the AppArmor profile, where one is needed; it uses sudo"},
                    {"prove", Takes::nothing, "", "Instead, try to get out of a sandbox, against decoys"},
                    {"local-model", Takes::value, "NAME", "The model to time (default: one that the server has)"},
                    {"model-url", Takes::value, "URL", "Its server (default: http://127.0.0.1:11434)"},
                    {"namespace", Takes::value, "NAME", "Check that the current cluster can run tasks there"},
                    json_option},
        .has_project = false};
}

}  // namespace berm::cli
