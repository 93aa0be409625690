#include "workspace/history.hpp"
#include "base/files.hpp"

namespace berm {
namespace {

// git refuses to commit for a user whom it cannot name.
Strings fallback_identity(const Repository& repository) {
    Strings entries;
    for (const std::string role : {"author", "committer"}) {
        for (const auto& [field, fallback] : {std::pair{"name", "berm"}, {"email", "berm@localhost"}}) {
            auto variable = fmt::format("GIT_{}_{}", role, field);
            std::ranges::transform(variable, variable.begin(),
                                   [](char letter) { return static_cast<char>(std::toupper(letter)); });
            const auto is_set = [&](const std::string& section) {
                return !repository.config.get(section + "." + field).value_or("").empty();
            };
            if (repository.git.variable(variable).empty() && !is_set(role) && !is_set("user"))
                entries.push_back(variable + "=" + fallback);
        }
    }
    return entries;
}

Failure not_stored(std::string_view sign) {
    return Failure(Error{
        fmt::format("git did not store every object in the repository ({}). The usual cause: No space left on device",
                    sign),
        ENOSPC});
}

Result<NewCommit> copy_of(const Git& git, const ObjectId& commit, const ObjectId& tree) {
    const auto text = TRY(git.run(
        {"rev-list", "-1", "--no-commit-header", "--date=raw", "--format=%an%x00%ae%x00%ad%x00%B", commit.str()}));
    const auto [name, after_name] = cut(text, '\0');
    const auto [email, after_email] = cut(after_name, '\0');
    const auto [date, message] = cut(after_email, '\0');
    NewCommit copy{.tree = tree, .message = std::string(trim(message))};
    if (!name.empty() && !date.empty()) {
        copy.authorship = {fmt::format("GIT_AUTHOR_NAME={}", name), fmt::format("GIT_AUTHOR_EMAIL={}", email),
                           fmt::format("GIT_AUTHOR_DATE=@{}", date)};
    }
    return copy;
}

// Nothing where a step conflicts.
Result<std::optional<ObjectId>> replay_each(const Repository& repository, const Work& work, ObjectId onto, bool sign) {
    const auto& git = repository.git;
    const auto steps = TRY(git.run({"rev-list", "--first-parent", "--reverse", work.tip.str(), "^" + work.base.str()}));
    auto previous = work.base;
    for (const auto line : split(steps, '\n')) {
        const auto step = TRY(ObjectId::parse(line));
        const auto merged = TRY(merge_trees(repository, std::exchange(previous, step), onto, step));
        if (!merged.conflicts.empty()) return std::nullopt;
        if (merged.tree == TRY(tree_of(git, onto))) continue;
        auto copy = TRY(copy_of(git, step, merged.tree));
        copy.parent = onto;
        copy.sign = sign;
        onto = TRY(make_commit(repository, copy));
    }
    return std::optional(onto);
}

}  // namespace

std::optional<ObjectId> find_commit(const Git& git, const std::string& revision) {
    auto found = git.run_for_id({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
    return found ? std::optional(std::move(*found)) : std::nullopt;
}

Result<ObjectId> tree_of(const Git& git, const ObjectId& commit) {
    return git.run_for_id({"rev-parse", "--verify", commit.str() + "^{tree}"});
}

Result<ObjectId> empty_tree(const Git& git) {
    return git.run_for_id({"mktree"});
}

bool is_ancestor(const Git& git, const ObjectId& older, const ObjectId& newer) {
    return older == newer || git.run({"merge-base", "--is-ancestor", older.str(), newer.str()});
}

Result<std::map<std::string, ObjectId>> list_refs(const Git& git, const Strings& prefixes) {
    Strings arguments{"for-each-ref", "--format=%(objectname) %(refname)"};
    append(arguments, prefixes);
    const auto listing = TRY(git.run(arguments));
    std::map<std::string, ObjectId> refs;
    for (const auto line : split(listing, '\n')) {
        const auto [id, name] = cut(line, ' ');
        refs.emplace(name, TRY(ObjectId::parse(id)));
    }
    return refs;
}

Result<> check_stored(const Git& git, const ObjectId& base, const ObjectId& tip) {
    const auto walked = git.run({"rev-list", "--objects", "--quiet", tip.str(), "^" + base.str()});
    return walked ? Result<>{} : not_stored(walked.error().message);
}

Result<> check_stored(const Repository& repository, const Strings& objects) {
    std::string not_loose;
    for (const auto& id : objects) {
        if (!exists(repository.common_directory / "objects" / id.substr(0, 2) / id.substr(2))) not_loose += id + "\n";
    }
    if (not_loose.empty()) return {};
    const auto answers = TRY(repository.git.run({"cat-file", "--batch-check", "--buffer"}, not_loose));
    for (const auto line : split(answers, '\n')) {
        if (line.ends_with(" missing")) return not_stored(line);
    }
    return {};
}

Result<> set_ref(const Git& git, const std::string& ref, const ObjectId& commit) {
    TRY(git.run({"update-ref", "-m", "berm", ref, commit.str()}));
    return {};
}

Result<> delete_refs(const Git& git, const Strings& prefixes) {
    std::string orders;
    for (const auto& [name, id] : TRY(list_refs(git, prefixes))) orders += fmt::format("delete {} {}\n", name, id);
    if (!orders.empty()) TRY(git.run({"update-ref", "--stdin"}, orders));
    return {};
}

Result<std::vector<Change>> changes_between(const Git& git, const ObjectId& from, const ObjectId& to, Listing listing) {
    std::vector<Change> changes;
    if (from == to) return changes;
    const auto raw = TRY(git.run({"diff-tree", listing == Listing::files ? "-r" : "-t", "-z", "--no-renames",
                                  "--ignore-submodules=none", from.str(), to.str()}));
    const auto pieces = split(raw, '\0');
    for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
        const auto fields = split(pieces[at], ' ');
        changes.push_back({fields.at(4).front(), pieces[at + 1], std::string(fields.at(1)), std::string(fields.at(3)),
                           std::string(fields.at(0).substr(1))});
    }
    return changes;
}

Result<std::vector<Change>> files_of(const Git& git, const ObjectId& commit) {
    const auto listing = TRY(git.run({"ls-tree", "-r", "-z", "--full-tree", commit.str()}));
    std::vector<Change> files;
    for (const auto line : split(listing, '\0')) {
        const auto [fields, path] = cut(line, '\t');
        files.push_back(
            {'A', path, std::string(cut(fields, ' ').first), std::string(fields.substr(fields.rfind(' ') + 1))});
    }
    return files;
}

Result<Strings> fixed_authorship(const Git& git, const std::optional<ObjectId>& head) {
    const auto time = head ? TRY(git.run({"rev-list", "-1", "--no-commit-header", "--format=%ct", head->str()})) : "0";
    Strings entries;
    for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
        append(entries,
               {role + "NAME=berm", role + "EMAIL=berm@localhost", fmt::format("{}DATE=@{} +0000", role, trim(time))});
    }
    return entries;
}

Result<ObjectId> make_commit(const Repository& repository, const NewCommit& commit) {
    Strings arguments{"commit-tree", commit.sign ? "-S" : "--no-gpg-sign", commit.tree.str()};
    if (commit.parent) append(arguments, {"-p", commit.parent->str()});
    return repository.git.with_variables(fallback_identity(repository))
        .with_variables(commit.authorship)
        .run_for_id(arguments, commit.message + "\n");
}

Result<MergedTree> merge_trees(const Repository& repository, const ObjectId& base, const ObjectId& ours,
                               const ObjectId& theirs) {
    const auto& git = repository.git;
    const auto our_tree = TRY(tree_of(git, ours));
    const auto their_tree = TRY(tree_of(git, theirs));
    if (our_tree == TRY(tree_of(git, base))) return MergedTree{their_tree};

    // Before 2.40, merge-tree cannot be told the base. So both sides become children of it.
    const auto left = TRY(make_commit(repository, {our_tree, base, "ours"}));
    const auto right = TRY(make_commit(repository, {their_tree, base, "theirs"}));
    auto outcome =
        TRY(git.attempt({"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", left.str(), right.str()}));
    const auto pieces = split(outcome.output, '\0');
    if (outcome.status > 1 || pieces.empty()) return Failure(output_of(outcome, "merge-tree").error());
    MergedTree merged{TRY(ObjectId::parse(pieces.front())), {pieces.begin() + 1, pieces.end()}};
    if (outcome.status == 1 && merged.conflicts.empty()) merged.conflicts.emplace_back("a renamed folder");
    return merged;
}

Strings with_conflict_markers(const Repository& repository, const Strings& paths, const ObjectId& commit) {
    if (paths.empty()) return {};
    const auto found =
        repository.git.run({"grep", "--no-textconv", "--no-color", "--text", "-lzE", "^<{7} ", commit.str()})
            .value_or("");
    const std::set<std::string_view> suspects(paths.begin(), paths.end());
    Strings marked;
    for (const auto line : split(found, '\0')) {
        if (const auto path = cut(line, ':').second; suspects.contains(path)) marked.emplace_back(path);
    }
    return marked;
}

Result<Replayed> replay(const Repository& repository, const Work& work, const ObjectId& onto, const Replay& how) {
    const auto& git = repository.git;
    const auto whole = TRY(merge_trees(repository, work.base, onto, work.tip));
    if (whole.conflicts.empty() && whole.tree == TRY(tree_of(git, onto))) return Replayed{onto};
    if (whole.conflicts.empty() && !how.squash) {
        if (work.base == onto && !how.sign && is_ancestor(git, onto, work.tip)) return Replayed{work.tip};
        const auto tip = TRY(replay_each(repository, work, onto, how.sign));
        if (tip && whole.tree == TRY(tree_of(git, *tip))) return Replayed{*tip};
    }
    const auto subjects = TRY(git.run(
        {"rev-list", "--reverse", "--no-commit-header", "--format=* %s", work.tip.str(), "^" + work.base.str()}));
    const auto message = fmt::format("{}\n\n{}", how.squashed_message, trim(subjects));
    return Replayed{TRY(make_commit(repository, {whole.tree, onto, message, {}, how.sign && whole.conflicts.empty()})),
                    whole.conflicts};
}

}  // namespace berm
