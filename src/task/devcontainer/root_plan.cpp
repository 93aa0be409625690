#include "task/devcontainer/root_plan.hpp"

#include "planner/default_variables.hpp"
#include "planner/image_plan.hpp"
#include "task/devcontainer/image_step.hpp"

namespace berm::devcontainer {
namespace {

constexpr const char* git_settings = "/etc/gitconfig";

// apt would notice that it cannot become its own user. Nobody is there to answer it, either.
void fit_apt(Plan& plan) {
    if (folders_at(*plan.image, "/etc/apt/apt.conf.d").empty()) return;
    plan.system_files.push_back({"/etc/apt/apt.conf.d/99berm",
                                 "APT::Sandbox::User \"root\";\nAPT::Get::Assume-Yes \"true\";\n"
                                 "Acquire::https::CaInfo \"/etc/berm/ca-bundle.pem\";\n"});
    set_unless_given(plan, "DEBIAN_FRONTEND", "noninteractive");
}

// The files stay the user's, and root's git would refuse them.
void let_root_use_git(Plan& plan) {
    const auto file = std::ranges::find(plan.system_files, git_settings, &PlannedFile::path);
    (file != plan.system_files.end() ? *file : plan.system_files.emplace_back(PlannedFile{git_settings})).content +=
        "[safe]\n\tdirectory = *\n";
}

// Features put their shell functions, such as nvm, in these files. The image's own /etc/profile would reset PATH.
void keep_shells_files(Plan& plan) {
    for (auto& share : plan.shares) {
        if (share.is_system && share.target == "/etc") std::erase(share.hidden, "profile");
    }
    plan.system_files.push_back({"/etc/profile", R"([ -z "${PS1-}" ] || [ -z "${BASH-}" ] || . /etc/bash.bashrc
for file in /etc/profile.d/*.sh; do [ ! -r "$file" ] || . "$file"; done; unset file
)"});
    for (auto& file : plan.system_files) {
        if (file.path == "/etc/bash.bashrc") file.content.insert(0, start_of_file_in(*plan.image, file.path) + "\n");
    }
}

}  // namespace

void fit_to_image_step(Plan& plan) {
    plan.pretends_root = true;
    // The rules would hold up the packages' own scripts.
    plan.commands.rules.clear();
    // A script may write to any home, and clear /tmp.
    plan.home = plan.home_alias = "/.berm/home";
    plan.project = plan.directory = "/.berm/project";
    for (const std::string entry : {"HOME=/root", "PWD=/", "USER=root", "LOGNAME=root"}) {
        std::erase_if(plan.environment,
                      [&](const std::string& old) { return cut(old, '=').first == cut(entry, '=').first; });
        plan.environment.push_back(entry);
    }
    plan.shares = shares_of(*plan.image, {"/var/tmp"});
    for (auto& share : plan.shares) std::erase(share.hidden, "profile");
    std::erase_if(plan.system_files, [&](const PlannedFile& file) {
        const bool is_images = contains(split("/etc/passwd /etc/group /etc/bash.bashrc", ' '), file.path.str());
        // git's settings have the user's name.
        return file.path == git_settings || (is_images && has_file(*plan.image, file.path));
    });
    let_root_use_git(plan);
    fit_apt(plan);
}

void fit_to_lifecycle(Plan& plan, const Configuration& configuration, Purpose purpose) {
    const auto& file = configuration.devcontainer;
    if (!file) return;
    const bool has_image = plan.image && !plan.image->is_remote();
    if (has_image && purpose != Purpose::packages) keep_shells_files(plan);
    if (purpose == Purpose::work || purpose == Purpose::round || purpose == Purpose::verify) {
        plan.start_commands = start_commands_of(*file);
        if (!has_image || plan.start_commands.empty()) return;
        plan.system_files.push_back({sudo_of_start_commands, stand_in_for_sudo, 0755});
    } else if (purpose == Purpose::setup && has_image) {
        std::erase_if(plan.commands.rules, [](const CommandRule& rule) {
            return rule.source.empty() && (rule.name == "system-package" || rule.name == "delete");
        });
        plan.pretends_root = !plan.as_root && plan.image->user.empty() && !file->setup.empty();
        // Composer turns its plugins off for root, unless it finds itself in Docker.
        if (plan.pretends_root) set_unless_given(plan, "COMPOSER_ALLOW_SUPERUSER", "1");
        let_root_use_git(plan);
        fit_apt(plan);
    }
}

}  // namespace berm::devcontainer
