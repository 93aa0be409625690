#include "git/history.hpp"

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

Strings asking_time_of(const ObjectId& commit) {
    return {"rev-list", "-1", "--no-commit-header", "--format=%ct", commit.str()};
}

Result<std::optional<ObjectId>> id_in(const std::optional<std::string>& answer) {
    if (!answer) return std::nullopt;
    return std::optional(TRY(ObjectId::parse(trim(*answer))));
}

Result<std::optional<std::string>> describe_ref(const Git& git, const std::string& ref, const std::string& format) {
    const auto answer = TRY(git.attempt({"for-each-ref", "--format=%(refname) " + format, ref}));
    const auto listing = TRY(output_of(answer, "for-each-ref"));
    if (mentions(answer.errors, ref + "\n"))
        return fail("git cannot read {}: {}. `git fsck` says more", ref, trim(answer.errors));
    for (const auto line : split(listing, '\n')) {
        if (const auto [name, fields] = cut(line, ' '); name == ref) return std::optional(std::string(fields));
    }
    return std::nullopt;
}

}  // namespace

Result<std::optional<ObjectId>> find_commit(const Git& git, const std::string& revision) {
    return id_in(TRY(git.ask({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"})));
}

Result<std::optional<ObjectId>> find_ref(const Git& git, const std::string& ref) {
    return id_in(TRY(describe_ref(git, ref, "%(objectname)")));
}

Result<std::optional<BranchTip>> find_branch(const Git& git, const std::string& ref) {
    const auto ids = TRY(describe_ref(git, ref, "%(objectname) %(parent)"));
    if (!ids) return std::nullopt;
    const auto [id, parents] = cut(*ids, ' ');
    BranchTip tip{TRY(ObjectId::parse(id))};
    for (const auto parent : split(parents, ' ')) tip.parents.push_back(TRY(ObjectId::parse(parent)));
    return std::optional(std::move(tip));
}

Result<ObjectId> tree_of(const Git& git, const ObjectId& commit) {
    // A commit's id decides its tree, in any repository. A loop asks about the same few commits again and again.
    constexpr std::size_t most_known = 64;
    static std::map<ObjectId, ObjectId> known;
    if (const auto found = known.find(commit); found != known.end()) return found->second;
    if (known.size() == most_known) known.clear();
    return known.emplace(commit, TRY(git.run_for_id({"rev-parse", "--verify", commit.str() + "^{tree}"})))
        .first->second;
}

Result<bool> is_ancestor(const Git& git, const ObjectId& older, const ObjectId& newer) {
    return older == newer || TRY(git.ask({"merge-base", "--is-ancestor", older.str(), newer.str()})).has_value();
}

Result<std::optional<ObjectId>> merge_base(const Git& git, const ObjectId& one, const ObjectId& other) {
    return id_in(TRY(git.ask({"merge-base", one.str(), other.str()})));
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

Result<> check_stored(const Git& git, const std::string& range) {
    const auto walked = git.run({"rev-list", "--objects", "--quiet", "--stdin"}, range);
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

std::vector<Change> parse_changes(std::string_view raw) {
    std::vector<Change> changes;
    const auto pieces = split(raw, '\0');
    for (std::size_t at = 0; at + 1 < pieces.size(); at += 2) {
        const auto fields = split(pieces[at], ' ');
        changes.push_back({fields.at(4).front(), pieces[at + 1], std::string(fields.at(1)), std::string(fields.at(3)),
                           std::string(fields.at(0).substr(1))});
    }
    return changes;
}

Result<std::vector<Change>> changes_between(const Git& git, const ObjectId& from, const ObjectId& to, Listing listing) {
    if (from == to) return std::vector<Change>{};
    // git would first read the whole index, and has no use for it.
    return parse_changes(TRY(git.with_index("/nonexistent")
                                 .run({"diff-tree", listing == Listing::files ? "-r" : "-t", "-z", "--no-renames",
                                       "--ignore-submodules=none", from.str(), to.str()})));
}

Result<std::set<Path>> paths_between(const Git& git, const ObjectId& from, const ObjectId& to) {
    std::set<Path> paths;
    for (auto& change : TRY(changes_between(git, from, to))) paths.insert(std::move(change.path));
    return paths;
}

std::string as_index_entries(const std::vector<Change>& changes) {
    std::string entries;
    for (const auto& change : changes)
        entries += fmt::format("{} {}\t{}", change.mode, change.object, change.path) + '\0';
    return entries;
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
    const auto time = head ? TRY(git.run(asking_time_of(*head))) : "0";
    Strings entries;
    for (const std::string role : {"GIT_AUTHOR_", "GIT_COMMITTER_"}) {
        append(entries,
               {role + "NAME=berm", role + "EMAIL=berm@localhost", fmt::format("{}DATE=@{} +0000", role, trim(time))});
    }
    return entries;
}

Result<std::string> committer_of(const Repository& repository) {
    const auto line =
        TRY(repository.git.with_variables(fallback_identity(repository)).run({"var", "GIT_COMMITTER_IDENT"}));
    return std::string(trim(line));
}

Result<ObjectId> make_commit(const Repository& repository, const NewCommit& commit) {
    Strings arguments{"commit-tree", commit.sign ? "-S" : "--no-gpg-sign", commit.tree.str()};
    if (commit.parent) append(arguments, {"-p", commit.parent->str()});
    for (const auto& parent : commit.merged) {
        if (parent != commit.parent) append(arguments, {"-p", parent.str()});
    }
    return repository.git.with_variables(fallback_identity(repository))
        .with_variables(commit.authorship)
        .run_for_id(arguments, commit.message + "\n");
}

Result<ObjectId> commit_changes(const Git& git, const ObjectId& parent, const std::string& message,
                                const std::function<Result<std::string>()>& find_changes) {
    auto asking = TRY(git.start(asking_time_of(parent)));
    auto importer = TRY(git.start_ahead({"fast-import", "--quiet", "--date-format=raw-permissive"}));
    const auto changes = TRY(find_changes());
    if (changes.empty()) return parent;
    const auto time = TRY(output_of(asking.finish(), "rev-list"));
    // fast-import wants a ref. It never writes one that ends up reset.
    auto importing = importer.give(
        fmt::format("commit {0}\nmark :1\ncommitter berm <berm@localhost> {1} +0000\ndata {2}\n{3}\n"
                    "from {4}\n{5}\nget-mark :1\nreset {0}\n",
                    "refs/berm-snapshot", trim(time), message.size() + 1, message, parent, as_import_lines(changes)));
    const auto id = TRY(output_of(importing.finish(), "fast-import"));
    return ObjectId::parse(trim(id));
}

Result<ObjectId> with_parent(const Repository& repository, const ObjectId& commit, const ObjectId& parent,
                             const std::string& message) {
    const auto& git = repository.git;
    return make_commit(repository, {TRY(tree_of(git, commit)), parent, message, TRY(fixed_authorship(git, parent))});
}

std::string subject_line_of(std::string_view prompt) {
    constexpr std::size_t longest = 72;
    const auto line = trim(cut(prompt, '\n').first);
    const auto lines = wrapped(line, longest - 3);
    return line.size() <= longest ? inert(line) : std::string(trim(lines.front())) + "...";
}

Result<ObjectId> tree_with(const Git& git, const std::optional<ObjectId>& base, const std::vector<Change>& changes) {
    // Removals go first: a file may have become a folder.
    std::string removals;
    std::string additions;
    for (const auto& change : changes)
        (change.kind == 'D' ? removals : additions) +=
            fmt::format("{} {}\t{}", change.mode, change.object, change.path) + '\0';
    const auto whole = git.with_settings({{"core.sparsecheckout", "false"}});
    TRY(whole.run({"read-tree", base ? base->str() : "--empty"}));
    TRY(whole.run({"update-index", "-z", "--index-info"}, removals + additions));
    return whole.run_for_id({"write-tree", "--missing-ok"});
}

Result<std::set<std::string>> commits_touching(const Git& git, std::string_view commits,
                                               const std::function<bool(const Path&)>& is_meant) {
    auto listing =
        TRY(git.start({"diff-tree", "--stdin", "-r", "-c", "--raw", "--root", "-z", "--no-renames"}, commits));
    std::set<std::string> found;
    std::string commit;
    bool is_path = false;
    Records fields('\0', [&](std::string_view field) {
        if (std::exchange(is_path, !is_path && field.starts_with(':'))) {
            if (!found.contains(commit) && is_meant(field)) found.insert(commit);
        } else if (!is_path) {
            commit = field;
        }
    });
    TRY(output_of(listing.finish([&](std::string_view bytes) { fields.feed(bytes); }), "diff-tree"));
    return found;
}

}  // namespace berm
