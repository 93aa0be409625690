#include "git/restorer.hpp"

#include <tuple>

namespace berm {

Result<Restorer> Restorer::for_hidden(Place place, const Work& move, const Globs& hidden, Gitlinks gitlinks) {
    Restorer restorer(std::move(place), move);
    restorer.hidden_ = hidden;
    restorer.gitlinks_ = std::move(gitlinks);
    for (const auto& change : TRY(changes_between(restorer.place_.git, move.base, move.tip))) {
        if (change.kind == 'M' && change.mode == gitlink_mode) continue;  // a submodule with hidden files of its own
        for (auto folder = change.path; !folder.empty(); folder = folder.parent())
            restorer.folders_of_hidden_.insert(folder);
    }
    return restorer;
}

bool Restorer::is_hidden(const Change& change) const {
    return folders_of_hidden_.contains(change.path) ||
           hidden_.match(place_.prefix / change.path, change.mode == gitlink_mode);
}

Result<Strings> Restorer::written_by(const ObjectId& commit) const {
    Strings paths;
    for (const auto& change : TRY(changes_between(place_.repository.git, move_.base, commit))) {
        if (is_hidden(change)) paths.push_back((place_.prefix / change.path).str());
    }
    return paths;
}

Result<ObjectId> Restorer::tree_for(const ObjectId& commit) const {
    std::set<std::tuple<const Path&, const std::string&, const std::string&>> staged;
    for (const auto& change : staged_) staged.emplace(change.path, change.mode, change.object);
    std::vector<Change> changes;
    for (auto& change : TRY(changes_between(place_.git, move_.base, commit))) {
        if (staged.contains(std::tie(change.path, change.mode, change.object))) continue;
        const auto link = gitlinks_.find(change.object);
        if (is_hidden(change) || (link != gitlinks_.end() && !link->second)) continue;
        if (link != gitlinks_.end()) change.object = link->second.value().str();
        changes.push_back(std::move(change));
    }
    return tree_with(place_.git, move_.tip, changes);
}

Result<ObjectId> Restorer::rewrite(const ObjectId& commit) const {
    const auto& git = place_.repository.git;
    const auto text = TRY(git.run({"cat-file", "commit", commit.str()}));
    const auto end_of_head = std::min(text.find("\n\n"), text.size());
    std::string head;
    bool changed = false;
    for (const auto line : split(std::string_view(text).substr(0, end_of_head), '\n')) {
        const auto [field, old] = cut(line, ' ');
        std::string value(old);
        if (field == "tree") value = TRY(tree_for(commit)).str();
        if (const auto parent = restored_.find(old); field == "parent" && parent != restored_.end())
            value = parent->second.str();
        changed = changed || value != old;
        // A signature would no longer hold.
        if (contains(std::array{"tree", "parent", "author", "committer", "encoding"}, field))
            head += fmt::format("{} {}\n", field, value);
    }
    if (!changed) return commit;
    return git.run_for_id({"hash-object", "-t", "commit", "-w", "--stdin"},
                          head + (end_of_head < text.size() ? text.substr(end_of_head + 1) : "\n"));
}

Result<ObjectId> Restorer::restore(const ObjectId& tip) {
    constexpr std::size_t most_commits = 2000;  // each costs a few processes
    Strings arguments{"rev-list", "--topo-order", "--reverse", tip.str(), "^" + move_.base.str()};
    for (const auto& base : place_.bases) arguments.push_back("^" + base.str());
    const auto listing = TRY(place_.repository.git.run(arguments));
    const auto commits = split(listing, '\n');
    if (commits.size() > most_commits) {
        // A merge can tell uncommitted work from the task's without this.
        if (hidden_.empty()) return tip;
        return make_commit(place_.repository, {TRY(tree_for(tip)), move_.tip,
                                               fmt::format("{} commits of a task with hidden files", commits.size())});
    }
    for (const auto id : commits) {
        if (!restored_.contains(id)) restored_.emplace(id, TRY(rewrite(TRY(ObjectId::parse(id)))));
    }
    const auto restored = restored_.find(tip.str());
    return restored != restored_.end() ? restored->second : tip;
}

}  // namespace berm
