#include "layers/private_git.hpp"

#include "git/shared_config.hpp"

namespace berm {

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
        config += config_line("filter.lfs.process", "git-lfs filter-process") +
                  config_line("filter.lfs.required", "true") + config_line("lfs.skipdownloaderrors", "true");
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
    return {"/etc/gitconfig",
            config_line("user.name", config.get("user.name").value_or("berm")) +
                config_line("user.email", config.get("user.email").value_or("berm@localhost")) +
                config_line("init.defaultbranch", config.get("init.defaultbranch").value_or("master"))};
}

}  // namespace berm
