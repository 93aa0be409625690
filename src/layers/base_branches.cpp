#include "layers/base_branches.hpp"

#include "base/digest.hpp"
#include "layers/hidden.hpp"
#include "layers/source_layer.hpp"

namespace berm {
namespace {

struct Branch {
    std::string commit;
    std::string upstream;
    std::string target;  // of a symbolic ref
};
using Branches = std::map<std::string, Branch>;

Result<Branches> list_branches(const Git& git, const Strings& patterns) {
    Strings arguments{"for-each-ref", "--format=%(refname) %(objectname) %(upstream) %(symref)"};
    append(arguments, patterns);
    const auto listing = TRY(git.run(arguments));
    Branches branches;
    for (const auto line : split(listing, '\n')) {
        const auto [name, after_name] = cut(line, ' ');
        const auto [commit, rest] = cut(after_name, ' ');
        const auto [upstream, target] = cut(rest, ' ');
        branches.emplace(name, Branch{std::string(commit), std::string(upstream), std::string(target)});
    }
    return branches;
}

// What a remote calls its default, or else the first usual name that exists.
Strings default_branch(const Repository& repository, const Branches& all) {
    Strings names;
    for (const auto& [name, branch] : all) {
        if (!name.starts_with("refs/remotes/") || !name.ends_with("/HEAD") ||
            !branch.target.starts_with(Path(name).parent().str() + "/"))
            continue;
        append(names,
               {name, branch.target, "refs/heads/" + Path(branch.target).relative_to(Path(name).parent()).str()});
    }
    for (const auto& usual : Strings{"main", "master", repository.config.get("init.defaultbranch").value_or("main")}) {
        const Strings refs{"refs/heads/" + usual, "refs/remotes/origin/" + usual};
        if (names.empty() && (all.contains(refs.front()) || all.contains(refs.back()))) names = refs;
    }
    return names;
}

Result<Branches> choose_branches(const Repository& repository, const BranchWish& wish) {
    const auto all = TRY(list_branches(repository.git, {"refs/heads", "refs/remotes"}));
    auto names = default_branch(repository, all);
    names.push_back("refs/heads/" + wish.started_on.value_or(""));
    for (const auto& name : Strings(names)) {
        if (all.contains(name)) names.push_back(all.at(name).upstream);
    }
    Branches chosen;
    for (const auto& glob : wish.globs) {
        auto named = TRY(list_branches(repository.git, {"refs/heads/" + glob}));
        if (named.empty()) return fail("--branch: '{}' matches no local branch. `git branch` lists them", glob);
        chosen.merge(named);
    }
    for (const auto& name : names) {
        if (all.contains(name)) chosen.emplace(name, all.at(name));
    }
    return chosen;
}

Result<> build(const Repository& repository, const ObjectId& commit, const BranchWish& wish, const Globs& hidden,
               const Path& draft) {
    std::string lines;
    std::set<std::string> tips;
    for (const auto& [name, branch] : TRY(choose_branches(repository, wish))) {
        const auto tip = TRY(ObjectId::parse(branch.commit));
        const bool is_ahead = !TRY(is_ancestor(repository.git, tip, commit));
        if (is_ahead && has_hidden_history(repository.git, {commit, tip}, hidden)) {
            if (branch.target.empty()) lines += fmt::format("withheld {}\n", name);
            continue;
        }
        lines += branch.target.empty() ? fmt::format("ref {} {}\n", tip, name)
                                       : fmt::format("symbolic {} {}\n", name, branch.target);
        if (is_ahead && tips.insert(tip.str()).second) lines += fmt::format("tip {}\n", tip);
    }
    if (!tips.empty())
        TRY(pack_history(repository, fmt::format("{}\n^{}\n", join({tips.begin(), tips.end()}, "\n"), commit),
                         draft / "objects"));
    return write_file(draft / "branches", lines);
}

}  // namespace

Path objects_of_bases(const LayerStore& store, const LayerId& layer) {
    return store.path_of(layer) / "objects";
}

Result<BaseBranches> find_base_branches(LayerStore& store, const Repository& repository, const ObjectId& commit,
                                        const BranchWish& wish, const Globs& hidden) {
    // Tasks' own branches come and go all the time, and count only where a glob may name one.
    Strings key{
        commit.str(), wish.started_on.value_or(""), digest_of(wish.globs), digest_of(hidden.lines()),
        stamp_of_refs(repository, {"refs/heads", "refs/remotes"},
                      wish.globs.empty() && !wish.started_on.value_or("").starts_with("agent/") ? "agent" : "")};
    for (const auto& entry : repository.config.entries()) {
        if (entry.key.starts_with("branch.") || entry.key.starts_with("remote.") || entry.key.starts_with("init."))
            append(key, {entry.key, entry.value});
    }
    const auto id = "bases_-" + digest_of(key);
    TRY(store.ensure(id, [&](const Path& draft) { return build(repository, commit, wish, hidden, draft); }));
    BaseBranches found;
    const auto lines = TRY(read_file(store.path_of(id) / "branches"));
    for (const auto line : split(lines, '\n')) {
        const auto [kind, rest] = cut(line, ' ');
        if (kind == "ref") found.refs.append(rest) += '\n';
        if (kind == "symbolic") found.symbolic_refs.emplace_back(cut(rest, ' '));
        if (kind == "withheld") found.withheld.emplace_back(rest);
        if (kind == "tip") found.tips.push_back(TRY(ObjectId::parse(rest)));
    }
    if (!found.tips.empty()) found.layer = id;
    return found;
}

}  // namespace berm
