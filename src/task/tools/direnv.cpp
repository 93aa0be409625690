#include "task/tools/direnv.hpp"

#include <dlfcn.h>

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "settings/devcontainer.hpp"

namespace berm::tools {
namespace {

Path loaded_folder() {
    const auto marked = environment_variable("DIRENV_DIR");
    return marked.starts_with("-/") ? real_path(marked.substr(1)).value_or("") : Path();
}

// zlib is loaded only here, since linking it would slow every start.
std::optional<std::string> inflated(const std::string& packed) {
    using Uncompress = int (*)(char*, unsigned long*, const char*, unsigned long);
    const std::unique_ptr<void, int (*)(void*)> zlib(dlopen("libz.so.1", RTLD_NOW), dlclose);
    const auto uncompress = zlib ? reinterpret_cast<Uncompress>(dlsym(zlib.get(), "uncompress")) : nullptr;
    if (uncompress == nullptr) return std::nullopt;
    for (const unsigned long room : {1UL << 16U, 1UL << 23U}) {
        std::string text(room, '\0');
        auto size = room;
        if (uncompress(text.data(), &size, packed.data(), packed.size()) == 0) return text.substr(0, size);
    }
    return std::nullopt;
}

// DIRENV_DIFF is JSON, compressed and in the base64 of URLs. Its "n" has the variables that direnv set.
std::optional<Strings> names_that_direnv_set() {
    auto encoded = environment_variable("DIRENV_DIFF");
    std::ranges::replace(encoded, '-', '+');
    std::ranges::replace(encoded, '_', '/');
    const auto change = parse_json(inflated(from_base64(encoded).value_or("")).value_or(""));
    if (!change) return std::nullopt;
    Strings names;
    for (const auto& variable : object_at(*change, "/n")) names.emplace_back(variable.key());
    return names;
}

// These would point a program past the sandbox's own network, certificates, folders or repository.
bool is_sandboxs_own(std::string_view variable) {
    const auto name = lower_case(variable);
    return contains(split("tmpdir tmp temp tempdir nix_build_top", ' '), name) || name.ends_with("_proxy") ||
           std::ranges::any_of(split("xdg_ docker_ git_ ssh_", ' '),
                               [&](auto start) { return name.starts_with(start); }) ||
           std::ranges::any_of(split("_cert _ca_ cainfo ssl_verify", ' '),
                               [&](auto part) { return mentions(name, part); });
}

}  // namespace

bool is_direnv_loaded(const Path& project) {
    const auto folder = loaded_folder();
    return !folder.empty() && (folder.contains(project) || project.contains(folder));
}

void add_direnv_variables(Toolbox& box, const Globs& hidden) {
    auto& plan = box.plan;
    const auto file = loaded_folder() / ".envrc";
    const bool is_hidden = plan.project.contains(file) && hidden.match(file.relative_to(plan.project));
    const auto names = is_hidden ? std::nullopt : names_that_direnv_set();
    if (!names) {
        box.notices.push_back(fmt::format("direnv's variables were left out, since {}. --env NAME passes one in",
                                          is_hidden ? ".envrc is hidden" : "DIRENV_DIFF cannot be read"));
        return;
    }
    Strings secret;
    Strings of_host;
    for (const auto& name : *names) {
        if (name.starts_with("DIRENV_") || !may_be_described(name) || has_variable(plan, name) ||
            std::getenv(name.c_str()) == nullptr)
            continue;
        const auto value = environment_variable(name);
        const bool names_hosts_file =
            value.starts_with('/') && (!plan.project.contains(value) || name == "VIRTUAL_ENV");
        if (is_secret_variable(name, value)) {
            secret.push_back(name);
        } else if (is_sandboxs_own(name) || (plan.image && names_hosts_file)) {
            of_host.push_back(name);
        } else {
            box.offer(name, value);
            // The project wrote it, so it must not choose the agent's server.
            plan.described_variables.push_back(name);
        }
    }
    for (const auto& [left_out, reason] : {std::pair{secret, "look like secrets"}, {of_host, "describe the host"}}) {
        if (left_out.empty()) continue;
        box.notices.push_back(fmt::format("direnv's variables that {} were left out: {} (--env NAME passes one in)",
                                          reason, some_of(left_out)));
    }
}

}  // namespace berm::tools
