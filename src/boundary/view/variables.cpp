#include "boundary/view/variables.hpp"

#include "base/process.hpp"

namespace berm {
namespace {

constexpr std::string_view passed_variables =
    "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME TZ "
    "TERM COLORTERM TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR FORCE_COLOR CLICOLOR CI";
// These variables describe the host's system, and mean nothing in an image.
constexpr std::string_view variables_of_hosts_system =
    "PATH EDITOR VISUAL PAGER LESS VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION RUSTUP_HOME "
    "RUSTUP_TOOLCHAIN JAVA_HOME GOROOT NVM_DIR NVM_BIN VOLTA_HOME BUN_INSTALL PNPM_HOME CC CXX";

}  // namespace

Variables inherited_variables(const Plan& plan) {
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
        variables["PATH"] = usual_path_of_images;
        // The image may well lack the user's locale.
        std::erase_if(variables, [](const auto& variable) {
            return variable.first.starts_with("LANG") || variable.first.starts_with("LC_");
        });
        variables["LANG"] = "C.UTF-8";
    }
    return variables;
}

}  // namespace berm
