#include "workspace/import/quarantine.hpp"

#include <fcntl.h>

#include "base/tree.hpp"
#include "workspace/import/object_budget.hpp"
#include "workspace/import/tree_sizes.hpp"
#include "workspace/mapped_file.hpp"

namespace berm {
namespace {

constexpr off_t largest_pack_to_unpack = 256 * 1024;

Result<> feed(const Git& git, const Strings& arguments, const Path& input) {
    const auto file = TRY(open_file(input, O_RDONLY));
    TRY(output_of(TRY(git.start(arguments, file)).finish(), arguments.front()));
    return {};
}

// Copies a small pack's objects out of it, as `git fetch` does.
Result<> unpack(const Repository& repository, const Path& pack, const Path& index, const ObjectId& sample) {
    constexpr std::size_t sha1_size = 20;
    auto listing = TRY(repository.git.start(
        {"show-index", sample.size() == sha1_size ? "--object-format=sha1" : "--object-format=sha256"},
        TRY(open_file(index, O_RDONLY))));
    TRY(feed(repository.git, {"unpack-objects", "-q"}, pack));
    const auto lines = TRY(output_of(listing.finish(), "show-index"));
    Strings ids;
    for (const auto line : split(lines, '\n')) ids.emplace_back(cut(after_fields(line, 1), ' ').first);
    return check_stored(repository, ids);
}

// What git and the limits say of the task's objects is a refusal. A full disk is not.
Result<> as_refusal(Result<> outcome) {
    if (!outcome && outcome.error().code == 0) outcome.error().code = work_refused;
    return outcome;
}

}  // namespace

Quarantine::Quarantine(const ImportContext& context)
    : context_(context), object_folders_(context.given_objects), known_{context.start.str()} {
    for (const auto& base : context.bases) known_.push_back(base.str());
}

Result<bool> Quarantine::was_given(const ObjectId& commit) const {
    for (const auto& base : context_.bases) {
        if (TRY(is_ancestor(context_.repository.git, commit, base))) return true;
    }
    return is_ancestor(context_.repository.git, commit, context_.start);
}

Result<> Quarantine::note_trees(ObjectReader& objects, std::vector<ObjectId> commits, Holds holds) const {
    commits.push_back(context_.start);
    Strings names;
    for (const auto& commit : commits)
        append(names, {commit.str() + (holds == Holds::tags ? "^{commit}" : ""), commit.str() + "^{tree}"});
    std::size_t answered = 0;
    return objects.read(names, ObjectReader::Part::header, [&](const ObjectReader::Object& object) -> Result<> {
        const bool is_tree = answered % 2 != 0;
        if (object.type != (is_tree ? "tree" : "commit")) return fail("one of them is not a commit");
        if (is_tree) context_.trees.emplace(commits.at(answered / 2), TRY(ObjectId::parse(object.id)));
        ++answered;
        return {};
    });
}

Result<> Quarantine::refuse_tree_bombs(ObjectReader& objects, std::string_view listing) const {
    const auto& limits = context_.reader.limits();
    const auto listed = split(listing, '\n');
    const auto start = TRY(context_.tree_of(context_.start)).str();
    TreeSizes sizes(start.size() / 2);
    const auto too_many = fail("they add more than {} files", limits.entries);
    if (listed.size() == 1)
        return TRY(sizes.growth(objects, start, std::string(listed.front()), limits.deepest_folder + 1)) <=
                       limits.entries
                   ? Result<>{}
                   : too_many;
    Strings trees(listed.begin(), listed.end());
    trees.push_back(start);
    TRY(sizes.load(objects, trees, limits.deepest_folder + 1));
    const auto most = sizes.paths_in(start) + limits.entries;
    return std::ranges::all_of(trees, [&](const std::string& tree) { return sizes.paths_in(tree) <= most; })
               ? Result<>{}
               : too_many;
}

// The sandbox has no filter but LFS, so what it committed to such a path is plain text.
Result<> Quarantine::refuse_unfiltered(const Git& checked, const std::string& range) const {
    const auto& config = context_.repository.config;
    auto filters = config.filters();
    if (config.has_lfs()) filters.erase("lfs");
    if (filters.empty()) return {};
    const auto commits = TRY(checked.run({"rev-list", "--stdin"}, range));
    const auto touched = TRY(checked.run(
        {"diff-tree", "--stdin", "-r", "-m", "--root", "-z", "--no-commit-id", "--name-only", "--diff-filter=d"},
        commits));
    const auto names = split(touched, '\0');
    const auto filtered = TRY(Repository::filtered_by(context_.at_start(), {names.begin(), names.end()}, filters));
    if (filtered.empty()) return {};
    return fail("they hold files that a git filter should have changed first: {}", some_of(names_of(filtered)));
}

Result<> Quarantine::check(const Git& git, const Path& pack, const std::vector<ObjectId>& tips,
                           const std::string& range, Holds holds) const {
    auto limits = context_.reader.limits();
    if (holds == Holds::loose_files) {
        limits.objects = limits.entries;
        limits.one_object = limits.one_file;
        limits.inflated_objects = {limits.all_files.count + limits.inflated_objects.count};
    }
    TRY(ObjectBudget(limits).add_pack(TRY(MappedFile::open(pack)).bytes(), context_.start.size()));
    // Indexed afresh, each object is known only by its true hash.
    // --strict also asks that all which they name is there, which a partial clone cannot promise.
    const bool is_partial = context_.repository.config.is_partial_clone();
    auto objects = TRY(ObjectReader::start(git));  // it gets ready meanwhile
    TRY(git.run({"index-pack", is_partial ? "--fsck-objects" : "--strict", pack.str()}));
    auto trees = TRY(git.start({"rev-list", "--no-commit-header", "--format=%T", "--stdin"}, range));
    TRY(note_trees(objects, tips, holds));
    if (is_partial) TRY(git.run({"rev-list", "--objects", "--quiet", "--stdin"}, range));
    TRY(refuse_tree_bombs(objects, TRY(output_of(trees.finish(), "rev-list"))));
    return refuse_unfiltered(git, range);
}

Result<> Quarantine::admit(const std::vector<ObjectId>& tips, Holds holds, protocol::Reliance reliance) {
    protocol::PackCommits request{.known = known_, .reliance = reliance};
    // Without the task's objects, the collector knows only what it was given.
    if (reliance == protocol::Reliance::nothing) request.known.resize(1 + context_.bases.size());
    for (const auto& tip : tips) {
        if (!contains(known_, tip.str())) request.tips.push_back(tip.str());
    }
    if (request.tips.empty()) return {};
    const auto range = fmt::format("{}\n^{}\n", join(request.tips, "\n"), join(known_, "\n^"));
    const auto objects = context_.scratch / fmt::format("objects-{}", ++rounds_);
    const auto pack = objects / "pack/pack-new.pack";
    TRY(make_folders(pack.parent()));
    TRY(context_.collector.fetch_pack(request, pack));
    const auto& git = context_.repository.git;
    TRY(as_refusal(check(git.with_objects(objects, object_folders_).with_settings({{"core.fsync", "none"}}), pack, tips,
                         range, holds)));

    if (status_of(pack).value_or(FileStatus{}).st_size < largest_pack_to_unpack) {
        TRY(unpack(context_.repository, pack, objects / "pack/pack-new.idx", context_.start));
    } else {
        TRY(feed(git, {"index-pack", "--stdin"}, pack));
        TRY(check_stored(git, range));
    }
    object_folders_.push_back(objects);
    append(known_, request.tips);
    return {};
}

}  // namespace berm
