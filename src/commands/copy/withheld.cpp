#include "commands/copy/withheld.hpp"

#include "boundary/view/secret_files.hpp"
#include "git/worktrees.hpp"

namespace berm::cli {

Result<Withheld> Withheld::in(const Host& host, const Repository& repository, const Path& checkout,
                              std::vector<Globs> hidden, Secrets secrets) {
    Withheld withheld(host, secrets);
    withheld.hidden_ = std::move(hidden);
    withheld.checkouts_ = {checkout, repository.top};
    for (const auto& line : TRY(worktree_facts(repository.git))) {
        const auto [label, folder] = cut(line, ' ');
        if (label == "worktree") withheld.checkouts_.push_back(real_path(folder).value_or(folder));
    }
    withheld.git_directory_ = repository.common_directory;
    return withheld;
}

std::vector<protocol::Worktree> Withheld::worktrees() const {
    std::vector<protocol::Worktree> all;
    all.reserve(checkouts_.size());
    for (const auto& top : checkouts_) all.push_back({top, checkouts_.front()});
    for (const auto& added : added_) append(all, added.worktrees());
    return all;
}

void Withheld::add_worktree(const protocol::Worktree& worktree) {
    if (contains(checkouts_, worktree.checkout)) checkouts_.push_back(worktree.top);
    for (auto& added : added_) added.add_worktree(worktree);
}

const Withheld& Withheld::of(const Path& checkout) const {
    const auto* added = last_where(added_, [&](const auto& one) { return one.checkouts_.front() == checkout; });
    return added != nullptr ? *added : *this;
}

bool Withheld::hides(const Path& in_project, bool is_folder) const {
    return !in_project.empty() && std::ranges::any_of(hidden_, [&](const Globs& globs) {
        return globs.match(in_project, is_folder).has_value();
    });
}

bool Withheld::is_hidden(const Path& path, bool is_folder) const {
    return std::ranges::any_of(added_, [&](const Withheld& added) { return added.is_hidden(path, is_folder); }) ||
           std::ranges::any_of(checkouts_, [&](const Path& top) {
               return top.contains(path) && hides(path.relative_to(top), is_folder);
           });
}

std::string Withheld::objection_to(const Path& path, bool is_folder) const {
    if ((!git_directory_.empty() && git_directory_.contains(path)) || contains(split(path.str(), '/'), ".git"))
        return "belongs to a git directory, whose history may hold hidden files";
    for (const auto& added : added_) {
        if (auto objection = added.objection_to(path, is_folder); !objection.empty()) return objection;
    }
    if (is_hidden(path, is_folder)) return objection_to_hidden;
    const bool is_in_a_clone =
        std::ranges::any_of(checkouts_, [&](const Path& top) { return top.contains(path) && data_.contains(top); });
    if (data_.contains(path) && !is_in_a_clone) return "is part of berm's own data";
    if (secrets_ == Secrets::withheld && !is_folder && looks_secret(path))
        return "looks like a secret, so it needs `berm cp --secrets`";
    return {};
}

Result<> Withheld::check_links(const Path& named) const {
    constexpr int most_links = 40;
    for (const auto& added : added_) TRY(added.check_links(named));
    Path reached = "/";
    std::string rest = named.str();
    for (int links = 0; !rest.empty() && links <= most_links;) {
        const std::string part(cut(rest, '/').first);
        rest = std::string(cut(rest, '/').second);
        const auto next = (reached / part).normal();
        const auto text = read_link(next);
        if (!text) {
            reached = next;
            continue;
        }
        const auto target = TRY(real_path(next));
        for (const auto& top : checkouts_) {
            if (top.contains(next) && !top.contains(target))
                return refuse("{} is a link that leads out of the project. If you mean its target, name that: {}", next,
                              target);
        }
        ++links;
        if (text->starts_with('/')) reached = "/";
        rest.insert(0, *text + "/");
    }
    return {};
}

Result<Path> Withheld::admit(const Path& named) const {
    auto real = TRY(real_path(named));
    TRY(check_links(named));
    // A hidden or secret name may be a link to a file with a plain one.
    for (const auto& path : {real, TRY(real_path(named.parent())) / named.name()}) {
        if (const auto objection = objection_to(path.normal(), is_folder(real)); !objection.empty())
            return refuse("{} {}", path.normal(), objection);
    }
    return real;
}

}  // namespace berm::cli
