#include "layers/private_git.hpp"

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

}  // namespace

std::string config_without_filters(const GitConfig& config) {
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

std::vector<PlannedFile> private_git_files(const Repository& repository, const SourceLayer& layer,
                                           const ObjectId& start, const std::string& branch,
                                           const BaseBranches& bases) {
    const auto own_ref = "refs/heads/" + branch;
    auto refs = fmt::format("{} {}\n", start, own_ref) + layer.tags();
    for (const auto line : split(bases.refs, '\n')) {
        if (!Path(cut(line, ' ').second).contains(own_ref)) refs.append(line) += '\n';
    }
    auto config = config_without_filters(repository.config);
    if (repository.config.has_lfs()) {
        config += setting("filter.lfs.process", "git-lfs filter-process") + setting("filter.lfs.required", "true") +
                  setting("lfs.skipdownloaderrors", "true");
    }
    const auto directory = layer.prefix / ".git";
    std::vector<PlannedFile> files{{directory / "HEAD", fmt::format("ref: {}\n", own_ref)},
                                   {directory / "config", config},
                                   {directory / "packed-refs", refs}};
    for (const auto& [name, target] : bases.symbolic_refs)
        files.push_back({directory / name, fmt::format("ref: {}\n", target)});
    if (!bases.layer.empty())
        files.push_back({directory / "objects/info/alternates",
                         fmt::format("{}\n{}\n", borrowed_objects_path(layer.prefix), borrowed_bases_path)});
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
