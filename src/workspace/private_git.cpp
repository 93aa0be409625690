#include "workspace/private_git.hpp"

#include <array>

namespace berm {
namespace {

// These name no program and hold no secret.
constexpr std::array copied_keys{
    "core.autocrlf",           "core.eol",  "core.sparsecheckout", "core.sparsecheckoutcone", "extensions.objectformat",
    "extensions.partialclone", "user.name", "user.email"};

std::string setting(std::string_view whole_key, std::string_view value) {
    const ConfigKey key(whole_key);
    return fmt::format("[{}{}]\n\t{} = {}\n", key.section, key.name.empty() ? "" : " " + git_quoted(key.name),
                       key.field, git_quoted(value));
}

std::string private_config(const GitConfig& config) {
    const bool extended = config.get("extensions.objectformat") || config.get("extensions.partialclone");
    auto text = setting("core.repositoryformatversion", extended ? "1" : "0") + setting("gc.auto", "0") +
                setting("maintenance.auto", "false");
    for (const auto& entry : config.entries()) {
        const ConfigKey key(entry.key);
        const bool is_remote = key.section == "remote" || key.section == "submodule";
        if (is_remote && (key.field == "url" || key.field == "pushurl")) {
            text += setting(entry.key, without_credentials(entry.value));
        } else if (contains(copied_keys, entry.key) ||
                   (is_remote && contains(std::array{"fetch", "promisor", "active"}, key.field))) {
            text += setting(entry.key, entry.value);
        }
    }
    if (config.has_lfs()) {
        text += setting("filter.lfs.process", "git-lfs filter-process") + setting("filter.lfs.required", "true") +
                setting("lfs.skipdownloaderrors", "true");
    }
    return text;
}

// The user's own ignore rules, so that `git add -A` inside leaves out what theirs would.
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

}  // namespace

std::vector<PlannedFile> private_git_files(const Repository& repository, const SourceLayer& layer,
                                           const ObjectId& start, const std::string& branch,
                                           const Checkout* started_from) {
    auto refs = fmt::format("{} refs/heads/{}\n", start, branch) + layer.tags();
    if (started_from != nullptr && started_from->head && !started_from->branch.empty() &&
        !Path(started_from->branch).contains(branch)) {
        refs += fmt::format("{} refs/heads/{}\n", *started_from->head, started_from->branch);
    }
    const auto directory = layer.prefix / ".git";
    std::vector<PlannedFile> files{{directory / "HEAD", fmt::format("ref: refs/heads/{}\n", branch)},
                                   {directory / "config", private_config(repository.config)},
                                   {directory / "packed-refs", refs}};
    if (auto rules = personal_ignore_rules(repository); !rules.empty())
        files.push_back({directory / "info/exclude", std::move(rules)});
    return files;
}

PlannedFile system_git_config(const Repository& repository) {
    const auto& config = repository.config;
    return {"/etc/gitconfig", setting("user.name", config.get("user.name").value_or("berm")) +
                                  setting("user.email", config.get("user.email").value_or("berm@localhost")) +
                                  setting("init.defaultbranch", config.get("init.defaultbranch").value_or("master"))};
}

}  // namespace berm
