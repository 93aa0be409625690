#include "agents/outfit.hpp"

#include "agents/settings_file.hpp"
#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "config/toolchains.hpp"

namespace berm::agents {

Result<> Outfit::add(const Additions& additions) {
    for (const auto& argument : additions.arguments) arguments.push_back(TRY(fill_in(argument, blanks)));
    for (const auto& name : additions.passed) {
        if (const auto value = environment_variable(name); !value.empty() && !variable(name)) set_variable(name, value);
    }
    for (const auto& entry : additions.environment) {
        const auto [name, value] = cut(entry, '=');
        // The user's --env comes first, unless that would send another key.
        if (!variable(name) || value == "${key}") set_variable(name, TRY(fill_in(value, blanks)));
    }
    for (const auto& [file, json] : additions.settings) TRY(lay_over_file(file, TRY(fill_in(join(json, ""), blanks))));
    return {};
}

Result<> Outfit::lay_over_file(const Path& file, std::string_view json) {
    const auto parsed = parse_edited_json(json);
    if (!parsed || !parsed->is_object())
        return fail("what the preset of {} has for {} is not a JSON object", agent.name, file);
    lay_over(settings[file], *parsed);
    return {};
}

std::optional<std::string> Outfit::variable(std::string_view name) const {
    for (const auto& entry : plan.environment) {
        if (const auto [key, value] = cut(entry, '='); key == name) return std::string(value);
    }
    return std::nullopt;
}

void Outfit::set_variable(std::string_view name, std::string_view value) {
    std::erase_if(plan.environment, [&](const std::string& entry) { return cut(entry, '=').first == name; });
    plan.environment.push_back(fmt::format("{}={}", name, value));
}

std::string Outfit::add_secret(Secret secret) {
    auto& gateway = plan.gateway;
    secret.placeholder = "berm-placeholder-" + random_hex(16);
    gateway.rules.rules.push_back({secret.host, Permit::everything});
    gateway.opens_tls = true;
    return gateway.secrets.emplace_back(std::move(secret)).placeholder;
}

void Outfit::show_program(const Path& program) {
    const auto real = real_path(program).value_or(program);
    Path installation;
    if (real.parent().name() == "bin" && exists(real.parent().parent() / "pyvenv.cfg"))
        installation = real.parent().parent();
    for (auto folder = real.parent(); folder != Path("/"); folder = folder.parent()) {
        if (folder.name() == "node_modules") installation = folder;
    }
    if (!installation.empty()) show_toolchain(plan, host, installation);
    for (const auto& place : agent.places) {
        if (host.home / place == program.parent()) show_toolchain(plan, host, program.parent());
    }
    // Any other folder may hold anything of the user's.
    for (const auto& path : {program, real}) {
        const auto holds_it = [&](const Path& folder) { return folder.contains(path); };
        if (std::ranges::none_of(plan.shares, holds_it, &Share::target) &&
            std::ranges::none_of(std::array<Path, 4>{plan.project, "/usr", "/bin", "/nix/store"}, holds_it))
            plan.shares.push_back(
                {.source = real, .target = path, .personal = host.home.contains(real), .is_program = true});
    }
}

}  // namespace berm::agents
