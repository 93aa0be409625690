#include "git/shared_config.hpp"

#include "base/files.hpp"

namespace berm {
namespace {

// These name no program and hold no secret.
constexpr std::array copied_keys{
    "core.autocrlf",           "core.eol",  "core.sparsecheckout", "core.sparsecheckoutcone", "extensions.objectformat",
    "extensions.partialclone", "user.name", "user.email"};

}  // namespace

std::string config_line(std::string_view whole_key, std::string_view value) {
    const ConfigKey key(whole_key);
    return fmt::format("[{}{}]\n\t{} = {}\n", key.section, key.name.empty() ? "" : " " + git_quoted(key.name),
                       key.field, git_quoted(value));
}

std::string config_without_filters(const GitConfig& config) {
    const bool extended = config.get("extensions.objectformat") || config.get("extensions.partialclone");
    auto text = config_line("core.repositoryformatversion", extended ? "1" : "0") + config_line("gc.auto", "0") +
                config_line("maintenance.auto", "false");
    for (const auto& entry : config.entries()) {
        const ConfigKey key(entry.key);
        const bool is_remote = key.section == "remote" || key.section == "submodule";
        if (is_remote && (key.field == "url" || key.field == "pushurl")) {
            text += config_line(entry.key, without_credentials(entry.value));
        } else if (contains(copied_keys, entry.key) ||
                   (is_remote && contains(std::array{"fetch", "promisor", "active"}, key.field))) {
            text += config_line(entry.key, entry.value);
        }
    }
    return text;
}

std::string personal_ignore_rules(const Repository& repository) {
    // The repository's own configuration could name any file of the user's here.
    const auto file = personal_git_file(repository.config.get_trusted("core.excludesfile"), "ignore");
    const auto own = repository.common_directory / "info/exclude";
    const auto all =
        contents_of(file) + "\n" + (S_ISREG(status_of(own).value_or(FileStatus{}).st_mode) ? contents_of(own) : "");
    std::string rules;
    for (const auto line : split(all, '\n')) {
        if (!line.starts_with('#')) rules += std::string(line) + "\n";
    }
    return rules;
}

}  // namespace berm
