#include "workspace/import/commits.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "base/tree.hpp"
#include "workspace/import/quarantine.hpp"

namespace berm {
namespace {

constexpr std::size_t longest_ref_file = 4096;
constexpr std::size_t longest_ref_list = std::size_t{32} << 20U;
constexpr std::size_t most_refs = 1000;

struct TaskRefs {
    std::optional<ObjectId> head;
    std::map<std::string, ObjectId> named;
    bool midway = false;
};

Result<TaskRefs> read_refs(LayerReader& reader, const Path& directory, const std::string& given_tags) {
    auto files = TRY(reader.list_files(directory, 1));
    append(files, TRY(reader.list_files(directory / "logs/refs", 1)));
    auto branches = TRY(reader.list_files(directory / "refs/heads", 16));
    append(branches, TRY(reader.list_files(directory / "refs/tags", 16)));
    branches.resize(std::min(branches.size(), most_refs));
    const auto read = [&](const char* name, std::size_t longest) {
        const auto found = std::ranges::find(files, directory / name, &LayerFile::path);
        return found == files.end() ? Result<std::string>("") : reader.read_text(*found, longest);
    };

    TaskRefs refs;
    const auto name = [&](std::string_view ref, std::string_view id) {
        if (auto parsed = ObjectId::parse(trim(id)); parsed && refs.named.size() < 2 * most_refs)
            refs.named.insert_or_assign(std::string(ref), *parsed);
    };
    const auto given_lines = split(given_tags, '\n');
    const std::set<std::string_view> given(given_lines.begin(), given_lines.end());
    const auto packed = TRY(read("packed-refs", longest_ref_list));
    for (const auto line : split(packed, '\n')) {
        const auto [id, ref] = cut(line, ' ');
        if (ref.starts_with("refs/heads/") || (ref.starts_with("refs/tags/") && !given.contains(line))) name(ref, id);
    }
    for (const auto& branch : branches)
        name(branch.path.relative_to(directory).str(), TRY(reader.read_text(branch, longest_ref_file)));
    const auto stashes = TRY(read("logs/refs/stash", longest_ref_list));
    int count = 0;
    for (const auto line : split(stashes, '\n'))
        name(fmt::format("stash-{}", ++count), cut(cut(line, ' ').second, ' ').first);

    refs.midway = std::ranges::any_of(files, [](const LayerFile& file) {
        return contains(Strings{"MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}, file.path.name());
    });
    const auto head_file = TRY(read("HEAD", longest_ref_file));
    const auto head = trim(head_file);
    if (auto detached = ObjectId::parse(head)) refs.head = *detached;
    if (head.starts_with("ref: ") && refs.named.contains(std::string(head.substr(5))))
        refs.head = refs.named.at(std::string(head.substr(5)));
    return refs;
}

// The content behind the pointers in the task's commits. git-lfs stores each under its true hash.
Result<> import_lfs_objects(const ImportContext& context) {
    if (!context.repository.config.has_lfs()) return {};
    const auto store = context.prefix() / ".git/lfs/objects";
    auto objects = TRY(context.reader.list_files(store, 3));
    std::erase_if(objects, [&](const LayerFile& object) {
        return exists(context.repository.common_directory / "lfs/objects" / object.path.relative_to(store));
    });
    const auto fetched = context.scratch / "lfs";
    const auto missed = TRY(context.reader.fetch(objects, store, fetched));
    if (!missed.empty())
        context.report.leave_behind("LFS objects are too large to import: " + some_of(names_of(missed)));
    for (const auto& object : objects) {
        if (contains(missed, object.path)) continue;
        const auto content = TRY(open_file(fetched / object.path.relative_to(store), O_RDONLY));
        TRY(output_of(TRY(context.repository.git.start({"lfs", "clean"}, content)).finish(), "lfs clean"));
    }
    return remove_tree(fetched);
}

// A refusal becomes a notice. A full disk or a lost export stays an error, so that the import is tried again.
Result<bool> passed(const ImportContext& context, const Result<>& outcome, std::string_view what) {
    if (outcome) return true;
    if (contains(std::array{ENOSPC, EDQUOT, ETIMEDOUT, EPIPE}, outcome.error().code)) return Failure(outcome.error());
    context.report.leave_behind(
        fmt::format("{} were refused, so only the files came back: {}", what, outcome.error().message));
    return false;
}

}  // namespace

Result<TaskCommits> import_commits(const ImportContext& context) {
    TaskCommits commits{context.start};
    const auto directory = context.prefix() / ".git";
    const auto objects = TRY(context.reader.list_files(directory / "objects", 2));
    auto refs = TRY(read_refs(context.reader, directory, context.given.tags()));
    commits.midway = refs.midway;
    const auto own_branch = refs.named.find("refs/heads/" + context.branch);
    if (!refs.head) {
        const std::string problem =
            "the task's git directory is damaged, so commits may be missing; its files came back";
        if (objects.empty()) context.report.notices.push_back(problem);
        if (!objects.empty()) context.report.leave_behind(problem);
        if (own_branch != refs.named.end()) refs.head = own_branch->second;
    }
    if (objects.empty()) return commits;

    Quarantine quarantine(context);
    if (!TRY(passed(context, quarantine.receive(objects), "the task's commits"))) return commits;
    const auto& git = context.repository.git;
    if (refs.head && quarantine.has_new(*refs.head)) {
        if (!TRY(passed(context, quarantine.admit(*refs.head), "the task's commits"))) return commits;
        if (TRY(is_ancestor(git, context.start, *refs.head))) {
            commits.head = *refs.head;
        } else {
            commits.others.emplace_back("rewritten", *refs.head);
        }
    }
    for (const auto& [ref, named] : refs.named) {
        const auto tip = ref.starts_with("refs/tags/") ? quarantine.peeled(named) : named;
        if (tip == refs.head || !quarantine.has_new(tip) || is_ancestor(git, tip, commits.head).value_or(false))
            continue;
        const auto name = ref.starts_with("refs/heads/") ? ref.substr(11) : ref;
        if (TRY(passed(context, quarantine.admit(tip), "the commits on " + name)))
            commits.others.emplace_back(name, tip);
    }
    if (commits.head != context.start || !commits.others.empty()) TRY(import_lfs_objects(context));
    return commits;
}

}  // namespace berm
