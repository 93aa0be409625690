#include "config/environment.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/process.hpp"
#include "config/env_file.hpp"

namespace berm {
namespace {

constexpr std::string_view passed_variables =
    "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ "
    "TERM COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR FORCE_COLOR CLICOLOR CI";
// These mean nothing in an image.
constexpr std::string_view variables_of_hosts_system =
    "PATH EDITOR VISUAL PAGER LESS VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION RUSTUP_HOME "
    "RUSTUP_TOOLCHAIN JAVA_HOME "
    "GOROOT NVM_DIR NVM_BIN VOLTA_HOME BUN_INSTALL PNPM_HOME CC CXX";

using Variables = std::map<std::string, std::string, std::less<>>;

Result<std::string> read_env_file(const Path& path) {
    constexpr std::size_t largest = 1U << 20U;
    const auto file = TRY(open_file(path, O_RDONLY));
    std::string text;
    while (text.size() <= largest) {
        const auto piece = read_some(file.get());
        if (!piece) return system_failure("read", path.str());
        if (piece->empty()) return text;
        text += *piece;
    }
    return fail("{} is over 1M, too large for an environment. Show it as a file with --copy", path);
}

// An entry is NAME=VALUE, or a NAME whose value is the host's.
Result<> assign(Variables& variables, const std::string& entry) {
    constexpr std::size_t longest_that_exec_takes = (128 * 1024) - 1;
    const std::string name(cut(entry, '=').first);
    if (!is_variable_name(name)) return fail("'{}' is not a variable's name. Use letters, digits and '_'", name);
    if (entry.size() > longest_that_exec_takes)
        return fail("the value of {} is over 128K. Pass it in a file, with --copy", name);
    if (name.size() == entry.size() && std::getenv(name.c_str()) == nullptr) {
        return fail("{0} is not set on the host. Export it, or give it a value: {0}=VALUE", name);
    }
    variables[name] = name.size() == entry.size() ? environment_variable(name) : entry.substr(name.size() + 1);
    return {};
}

// Its values never come from the host.
Result<> assign_described(Variables& variables, const std::string& entry) {
    const auto [name, value] = cut(entry, '=');
    if (!is_variable_name(name) || name == "HOME" || name == "PWD" || name.starts_with("BERM_")) return {};
    const auto filled = with_variables(value, [&](std::string_view kind, std::string_view argument) {
        const auto [other, otherwise] = cut(argument, ':');
        const auto found = variables.find(other);
        return kind == "containerEnv" ? std::optional(found != variables.end() ? found->second : std::string(otherwise))
                                      : std::nullopt;
    });
    return assign(variables, fmt::format("{}={}", name, filled));
}

}  // namespace

Result<Strings> plan_environment(const Configuration& configuration, const Plan& plan, const Strings& own) {
    const auto& options = configuration.options;
    Variables variables{{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                        {"HOME", plan.home.str()},
                        {"USER", plan.as_root ? "root" : plan.user.name},
                        {"LOGNAME", plan.as_root ? "root" : plan.user.name},
                        {"SHELL", plan.user.shell.str()},
                        {"PWD", plan.directory.str()},
                        // Or every npm command would look like an attempt to get out.
                        {"npm_config_update_notifier", "false"}};
    auto passed = split(passed_variables, ' ');
    if (!plan.image) append(passed, split(variables_of_hosts_system, ' '));
    for (const auto name : passed) {
        if (auto value = environment_variable(std::string(name)); !value.empty()) variables[std::string(name)] = value;
    }
    if (plan.image) {
        variables["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
        // The image may well lack the user's locale.
        std::erase_if(variables, [](const auto& variable) {
            return variable.first.starts_with("LANG") || variable.first.starts_with("LC_");
        });
        variables["LANG"] = "C.UTF-8";
        for (const auto& entry : plan.image->environment) TRY(assign_described(variables, entry));
    }
    for (const auto& entry : configuration.devcontainer ? configuration.devcontainer->environment : Strings{})
        TRY(assign_described(variables, entry));
    for (const auto& entry : own) TRY(assign(variables, entry));
    for (const auto& file : options.all("env-file")) {
        const auto text = TRY(read_env_file(file));
        for (const auto& entry : TRY(parse_env_file(text, file))) {
            if (auto set = assign(variables, entry); !set) return fail("{}: {}", file, set.error().message);
        }
    }
    for (const auto& entry : options.all("env")) {
        if (auto set = assign(variables, entry); !set) return fail("--env: {}", set.error().message);
    }
    // An env file may well hold the real key too.
    for (const auto& secret : plan.gateway.secrets) variables[secret.name] = secret.placeholder;
    Strings entries;
    for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
    return entries;
}

}  // namespace berm
