#include "helpers/guest/reports/hooks.hpp"

#include <fcntl.h>

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::guest {
namespace {

std::map<Path, std::string_view> hook_sources() {
    return {
#include "runner_hooks.inc"
    };
}

class Variables {
public:
    explicit Variables(Strings& entries) : entries_(entries) {}

    [[nodiscard]] std::string get(std::string_view name) const {
        const auto* entry = last_where(entries_, [&](const std::string& one) { return cut(one, '=').first == name; });
        return entry == nullptr ? "" : std::string(cut(*entry, '=').second);
    }

    void put_first(std::string_view name, const std::string& value, char separator) {
        const auto rest = get(name);
        std::erase_if(entries_, [&](const std::string& entry) { return cut(entry, '=').first == name; });
        entries_.push_back(fmt::format("{}={}{}", name, value, rest.empty() ? "" : separator + rest));
    }

    void set_if_unset(std::string_view name, const std::string& value) {
        if (get(name).empty()) put_first(name, value, ' ');
    }

private:
    Strings& entries_;
};

Result<> write_hook_sources() {
    for (const auto& [name, source] : hook_sources()) TRY(place_file(Path(hooks_folder) / name, source));
    TRY(make_folders(googletest_folder));
    return make_folders(journals_folder);
}

// A shim for a program that is not installed would make `command -v` lie.
void add_shims(Variables& variables) {
    if (!open_file(protocol::guest_in_box, O_RDONLY)) return;
    const auto search_path = variables.get("PATH");
    bool has_any = false;
    for (const auto& name : shimmed_programs()) {
        if (!find_program(name, search_path)) continue;
        has_any |=
            place_file(Path(shims_folder) / name, fmt::format("#!{} shim\n", protocol::guest_in_box), 0755).has_value();
    }
    if (has_any) variables.put_first("PATH", shims_folder, ':');
}

// Commands often replace PYTHONPATH, so the hook is also named by a .pth file wherever Python looks for those.
void hook_python(Variables& variables, std::vector<Path> environments) {
    constexpr int oldest_minor = 7;
    constexpr int newest_minor = 16;
    const Path folder = Path(hooks_folder) / "python";
    variables.put_first("PYTHONPATH", folder.str(), ':');

    const Path home = variables.get("HOME");
    if (const auto active = variables.get("VIRTUAL_ENV"); !active.empty()) environments.emplace_back(active);
    for (const char* store : {".cache/pypoetry/virtualenvs", ".local/share/virtualenvs"}) {
        for (const auto& name : names_in(home / store)) environments.push_back(home / store / name);
    }
    std::vector<Path> libraries;
    for (int minor = oldest_minor; minor <= newest_minor; ++minor)
        libraries.push_back(home / fmt::format(".local/lib/python3.{}", minor));
    for (const auto& environment : environments) {
        for (const auto& name : names_in(environment / "lib")) {
            if (name.starts_with("python3") || name.starts_with("pypy3"))
                libraries.push_back(environment / "lib" / name);
        }
    }
    // The environment may be copied to where the hook is not.
    const auto lines = fmt::format(
        "import os, sys; os.path.isdir('{0}') and sys.version_info >= (3, 7) and 'berm_hook' not in sys.modules and "
        "(sys.path.append('{0}'), __import__('berm_hook'), sys.path.pop())\n",
        folder);
    for (const auto& library : libraries) best_effort(place_file(library / "site-packages/berm-tests.pth", lines));
}

void hook_java(Variables& variables, const std::string& command) {
    const auto chosen = variables.get("GRADLE_USER_HOME");
    const auto gradle_home = chosen.empty() ? Path(variables.get("HOME")) / ".gradle" : Path(chosen);
    best_effort(place_file(gradle_home / "init.d/berm-tests.gradle", hook_sources().at("init.gradle")));
    // For ./mvnw, which no shim can stand in front of. The option would override --fail-never.
    if (!mentions(command, " -fn") && !mentions(command, "--fail-never"))
        variables.set_if_unset("MAVEN_ARGS", "--fail-at-end");
}

}  // namespace

void install_hooks(protocol::Spawn& spawn, std::vector<Path> virtual_environments) {
    if (!write_hook_sources()) return;
    Variables variables(spawn.environment);
    add_shims(variables);
    hook_python(variables, std::move(virtual_environments));
    hook_java(variables, join(spawn.command, " "));
    variables.put_first("NODE_OPTIONS", node_hook_option, ' ');
    variables.set_if_unset("GTEST_OUTPUT", fmt::format("xml:{}/", googletest_folder));
    variables.set_if_unset("TEST_PREMATURE_EXIT_FILE", googletest_unfinished_file);
}

}  // namespace berm::guest
