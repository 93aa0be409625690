// berm-quarantine: checks a pack from a task, with a git that sees only that pack and what the task was given. So a
// commit cannot name an object that only the host has, such as a stash.

#include <fcntl.h>
#include <cstdlib>

#include <set>

#include "base/files.hpp"
#include "boundary/helper/confinement.hpp"
#include "boundary/helper/helper.hpp"
#include "helpers/quarantine/object_budget.hpp"
#include "helpers/quarantine/tree_sizes.hpp"
#include "protocol/collector_messages.hpp"

namespace berm {
namespace {

using namespace protocol;

// The tree of each tip, and of the start. Fails unless each tip is a commit, or for tags, leads to one.
Result<Strings> trees_of(ObjectReader& objects, const CheckPack& request) {
    auto commits = request.tips;
    commits.push_back(request.start);
    Strings names;
    for (const auto& commit : commits)
        append(names, {commit + (request.tips_are_tags ? "^{commit}" : ""), commit + "^{tree}"});
    Strings trees;
    bool is_tree = false;
    TRY(objects.read(names, ObjectReader::Part::header, [&](const ObjectReader::Object& object) -> Result<> {
        if (object.type != (is_tree ? "tree" : "commit")) return fail("one of them is not a commit");
        if (std::exchange(is_tree, !is_tree)) trees.emplace_back(object.id);
        return {};
    }));
    return trees;
}

// `listing` has the tree of each new commit, one a line.
Result<> refuse_tree_bombs(ObjectReader& objects, const std::string& start, std::string_view listing,
                           const ImportLimits& limits) {
    const auto listed = split(listing, '\n');
    TreeSizes sizes(start.size() / 2);
    const auto deepest = limits.deepest_folder + 1;
    bool fits = false;
    if (listed.size() == 1) {
        fits = TRY(sizes.growth(objects, start, std::string(listed.front()), deepest)) <= limits.entries;
    } else {
        Strings trees(listed.begin(), listed.end());
        trees.push_back(start);
        TRY(sizes.load(objects, trees, deepest));
        const auto most = sizes.paths_in(start) + limits.entries;
        fits = std::ranges::all_of(trees, [&](const std::string& tree) { return sizes.paths_in(tree) <= most; });
    }
    return fits ? Result<>{} : fail("they add more than {} files", limits.entries);
}

// Indexes a thin pack. Every object of the range must be in the pack itself, and not merely among the borrowed ones.
Result<> index_and_refuse_borrowed(const Git& git, const CheckPack& request, const std::string& range,
                                   const char* strictness) {
    const auto pack = TRY(open_file(request.pack, O_RDONLY));
    const auto id_size = request.start.size() / 2;
    const auto end_of_own =
        static_cast<std::uint64_t>(status_of(request.pack).value_or(FileStatus{}).st_size) - id_size;
    const auto made = TRY(
        output_of(TRY(git.start({"index-pack", strictness, "--stdin", "--fix-thin"}, pack)).finish(), "index-pack"));
    const auto index =
        TRY(open_file(request.pack.parent() / fmt::format("pack-{}.idx", trim(after(made, "\t"))), O_RDONLY));
    const auto entries = TRY(output_of(TRY(git.start({"show-index"}, index)).finish(), "show-index"));
    std::set<std::string_view> sent;
    for (const auto entry : split(entries, '\n')) {
        // git has added the bases of deltas at the end.
        const auto [offset, rest] = cut(entry, ' ');
        if (parse_unsigned(offset).value_or(end_of_own) < end_of_own) sent.insert(cut(rest, ' ').first);
    }
    const auto reached = TRY(git.run({"rev-list", "--objects", "--no-object-names", "--stdin"}, range));
    for (const auto id : split(reached, '\n')) {
        if (!sent.contains(id)) return fail("they name {}, which was neither given nor sent", id);
    }
    return {};
}

Result<PackChecked> check_pack(const Git& git, ObjectReader& objects, Standby& tree_lister, const CheckPack& request) {
    const auto range = fmt::format("{}\n^{}\n", join(request.tips, "\n"), join(request.known, "\n^"));
    TRY(ObjectBudget(request.limits).add_pack(TRY(MappedFile::open(request.pack)).bytes(), request.start.size() / 2));
    // Indexed afresh, each object is known only by its true hash.
    // --strict also asks that every object which they name is there, which a partial clone cannot promise.
    const auto* strictness = request.is_partial_clone ? "--fsck-objects" : "--strict";
    if (request.borrows_all) {
        TRY(index_and_refuse_borrowed(git, request, range, strictness));
    } else {
        TRY(git.run({"index-pack", strictness, request.pack.str()}));
    }
    auto new_trees = tree_lister.give(range);
    PackChecked checked{TRY(trees_of(objects, request))};
    if (request.is_partial_clone) TRY(git.run({"rev-list", "--objects", "--quiet", "--stdin"}, range));
    TRY(refuse_tree_bombs(objects, checked.trees.back(), TRY(output_of(new_trees.finish(), "rev-list")),
                          request.limits));
    if (!request.lists_paths) return checked;
    const auto written = TRY(git.run(
        {"diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--no-commit-id", "--name-only", "--diff-filter=d"},
        TRY(git.run({"rev-list", "--stdin"}, range))));
    const auto paths = split(written, '\0');
    const std::set distinct(paths.begin(), paths.end());
    checked.paths.assign(distinct.begin(), distinct.end());
    return checked;
}

Result<> serve(const QuarantineLink::Peer& berm) {
    const auto place = TRY(berm.expect<OpenQuarantine>(for_ever));
    confine::HelperRights rights{
        confine::HelperRights::Job::runs_programs, confine::system_libraries(), {place.folder}};
    append(rights.readable, place.git_needs);
    append(rights.readable, place.borrowed);
    TRY(confine::confine_helper(rights));
    setenv("TMPDIR", place.folder.c_str(), 1);  // a laptop keeps git's input in a file
    berm.send(Ready{});
    const auto git = Git::isolated(place.git, place.folder).with_objects(place.folder / "objects", place.borrowed);
    // These start up while the pack is on its way, and are asked nothing until it has been indexed.
    auto objects = TRY(ObjectReader::start(git));
    auto tree_lister = TRY(git.start_ahead({"rev-list", "--no-commit-header", "--format=%T", "--stdin"}));
    const auto checked = check_pack(git, objects, tree_lister, TRY(berm.expect<CheckPack>(for_ever)));
    if (!checked) return fail("{}", checked.error().code == ENOSPC ? disk_is_full : checked.error().message);
    berm.send(*checked);
    return {};
}

}  // namespace
}  // namespace berm

int main(int count, char** arguments) {
    berm::run_helper({arguments, arguments + count}, berm::serve);
}
