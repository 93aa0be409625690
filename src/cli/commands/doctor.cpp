#include "cli/doctor/doctor.hpp"

#include "boundary/kernel/systemd_scope.hpp"
#include "cli/commands/commands.hpp"
#include "commands/diagnoses.hpp"
#include "images/compose_program.hpp"
#include "remote/laptop_link.hpp"
#include "settings/registry_presets.hpp"
#include "tiers/tiers.hpp"

namespace berm::cli {
namespace {

using doctor::Status;

// None of these is needed until a project asks for it.
Diagnoses examine_image_tools() {
    const auto has = [](const char* program) { return find_program(program, safe_search_path()).has_value(); };
    const auto compose = images::find_compose();
    return {
        {"images", Status::ok,
         has("skopeo") ? "skopeo fetches them" : "from files and engines only; a registry needs the package skopeo"},
        {"builds", Status::ok,
         has("buildah") ? "Buildah makes them, in a sandbox" : "none; a Dockerfile needs the package buildah"},
        {"services", Status::ok, compose ? compose->str() + " reads their files" : "none; " + compose.error().message}};
}

Result<int> diagnose(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto host = TRY(Host::find());
    const auto* laptop = remote::laptop();
    if (options.has(package_option)) return fail("--package is for a rig. Name one with --on HOST");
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
        append(found, examine_image_tools());
        // Any preset has the user's own file read.
        if (const auto rules = rules_without_mirrors("@npm", Permit{}); !rules)
            found.push_back({"registries", Status::failed, rules.error().message});
        append(found, doctor::examine_rig(host));
        append(found, doctor::examine_model_server(settings));
        append(found, doctor::examine_agents(host, usual.has_value()));
        if (laptop != nullptr) found.push_back(doctor::examine_login_shell(host));
        if (laptop != nullptr && !confine::has_systemd())
            found.push_back({"logout", Status::ok, "this machine has no systemd, which could end a task at a logout"});
    }
    if (laptop == nullptr) return print_diagnoses({{.found = found}}, options.has(json_option));
    TRY(laptop->send(protocol::Diagnosed{found}));
    return 0;
}

}  // namespace

Handlers doctor_handlers() {
    return {{"doctor", diagnose}};
}

}  // namespace berm::cli
