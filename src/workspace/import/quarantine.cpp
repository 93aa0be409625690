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

Git isolated(const ImportContext& context, const Path& objects) {
    return context.repository.git.with_objects(objects, {context.given.objects()})
        .with_settings({{"core.fsync", "none"}});
}

}  // namespace

Quarantine::Quarantine(const ImportContext& context)
    : context_(context), received_(context.scratch / "received"), suspect_(isolated(context, received_)) {}

Result<> Quarantine::receive(const std::vector<LayerFile>& files) {
    // Indexes, bitmaps, commit graphs and alternates are claims, and stay behind.
    const auto is_pack = [](const Path& path) {
        return path.parent().name() == "pack" && path.name().ends_with(".pack");
    };
    std::vector<LayerFile> objects;
    for (const auto& file : files) {
        const auto folder = file.path.parent().name();
        if (is_pack(file.path) || (folder.size() == 2 && ObjectId::parse(folder + file.path.name())))
            objects.push_back(file);
    }
    const auto folder = context_.prefix() / ".git/objects";
    if (!TRY(context_.reader.fetch(objects, folder, received_)).empty())
        return fail("their objects are too large, or unreadable");

    ObjectBudget budget(context_.reader.limits());
    std::vector<Path> packs;
    for (const auto& object : objects) {
        const auto path = received_ / object.path.relative_to(folder);
        if (is_pack(path)) packs.push_back(path);
        const auto file = TRY(MappedFile::open(path));
        TRY(is_pack(path) ? budget.add_pack(file.bytes(), context_.start.size()) : budget.add_loose(file.bytes()));
    }
    for (const auto& pack : packs) TRY(suspect_.run({"index-pack", pack.str()}));
    return {};
}

bool Quarantine::has_new(const ObjectId& tip) const {
    return !is_ancestor(isolated(context_, context_.given.objects()), tip, context_.start).value_or(false);
}

Result<> Quarantine::refuse_tree_bombs(const Git& checked, const std::string& range) const {
    const auto& limits = context_.reader.limits();
    const auto listing = TRY(checked.run({"rev-list", "--no-commit-header", "--format=%T", "--stdin"}, range));
    const auto listed = split(listing, '\n');
    const auto start = TRY(tree_of(checked, context_.start)).str();
    Strings trees(listed.begin(), listed.end());
    trees.push_back(start);
    TreeSizes sizes(start.size() / 2);
    TRY(sizes.load(checked, trees, limits.deepest_folder + 1));
    const auto most = sizes.paths_in(start) + limits.entries;
    if (std::ranges::all_of(trees, [&](const std::string& tree) { return sizes.paths_in(tree) <= most; })) return {};
    return fail("they add more than {} files", limits.entries);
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

Result<> Quarantine::admit(const ObjectId& tip) {
    const auto range = fmt::format("{}\n^{}\n", tip, context_.start);
    const auto round = TRY(ScratchFolder::make_in(context_.scratch));
    const auto named =
        TRY(suspect_.with_settings({{"pack.packsizelimit", "0"}})
                .run({"pack-objects", "--revs", "--window=0", "--quiet", (round.path() / "new").str()}, range));
    const auto pack = round.path() / fmt::format("new-{}.pack", trim(named));

    // A loose object's name is a claim too. Indexed afresh, each is known only by its true hash.
    TRY(make_folders(round.path() / "checked/pack"));
    const auto checked = isolated(context_, round.path() / "checked");
    TRY(feed(checked, {"index-pack", "--stdin", "--fsck-objects"}, pack));
    if (TRY(find_commit(checked, tip.str())) != tip) return fail("{} is not a commit", tip.brief());
    TRY(checked.run({"rev-list", "--objects", "--quiet", "--stdin"}, range));
    TRY(refuse_tree_bombs(checked, range));
    TRY(refuse_unfiltered(checked, range));

    const bool small = status_of(pack).value_or(FileStatus{}).st_size < largest_pack_to_unpack;
    const auto& git = context_.repository.git;
    TRY(feed(git, small ? Strings{"unpack-objects", "-q"} : Strings{"index-pack", "--stdin"}, pack));
    return check_stored(git, context_.start, tip);
}

}  // namespace berm
