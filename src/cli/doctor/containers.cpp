#include "base/process.hpp"
#include "cli/doctor/doctor.hpp"

namespace berm::cli::doctor {

Diagnoses examine_containers(const Host& host) {
    Diagnoses found;
    const auto search_path = safe_search_path();
    for (const auto& [tier, program] : {std::pair{"gvisor", "runsc"}, {"podman", "podman"}, {"docker", "docker"}}) {
        if (!find_program(program, search_path)) {
            found.push_back({tier, Status::ok, fmt::format("not installed; that tier needs `{}`", program)});
            continue;
        }
        const auto trial = try_tier(host, tier);
        found.push_back({tier, trial ? Status::ok : Status::warning,
                         trial ? "a sandbox started and ran a command" : trial.error().message});
    }
    const bool can_fetch = find_program("skopeo", search_path).has_value();
    found.push_back(
        {"images", Status::ok,
         can_fetch ? "skopeo fetches them" : "from files and engines only; a registry needs the package skopeo"});
    return found;
}

}  // namespace berm::cli::doctor
