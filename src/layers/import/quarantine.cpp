#include "layers/import/quarantine.hpp"

#include <fcntl.h>

namespace berm {
namespace {

constexpr off_t largest_pack_to_unpack = 256 * 1024;

// Copies a small pack's objects out of it, as `git fetch` does. Its two gits get no byte before `run`.
struct Unpacker {
    Standby unpacking;
    Standby listing;

    static Result<Unpacker> start(const Git& git, const ObjectId& sample) {
        constexpr std::size_t sha1_size = 20;
        auto unpacking = TRY(git.start_ahead({"unpack-objects", "-q"}));
        const auto* format = sample.size() == sha1_size ? "--object-format=sha1" : "--object-format=sha256";
        auto listing = TRY(git.start_ahead({"show-index", format}));
        return Unpacker{std::move(unpacking), std::move(listing)};
    }

    Result<> run(const Repository& repository, const Path& pack, const Path& index) {
        auto running = unpacking.give(TRY(read_file(pack)));
        const auto lines = output_of(listing.give(contents_of(index)).finish(), "show-index");
        TRY(output_of(running.finish(), "unpack-objects"));
        if (!lines) return Failure(lines.error());
        Strings ids;
        for (const auto line : split(*lines, '\n')) ids.emplace_back(cut(after_fields(line, 1), ' ').first);
        return check_stored(repository, ids);
    }
};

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

std::set<std::string> Quarantine::missing_filters() const {
    const auto& config = context_.repository.config;
    auto filters = config.filters();
    if (config.has_lfs()) filters.erase("lfs");
    return filters;
}

// The sandbox has no filter but LFS, so what it committed to such a path is plain text.
Result<> Quarantine::refuse_unfiltered(const Strings& written) const {
    const auto filtered =
        TRY(Repository::filtered_by(context_.at_start(), {written.begin(), written.end()}, missing_filters()));
    if (filtered.empty()) return {};
    return Failure(Error{"they hold files that a git filter should have changed first: " + some_of(names_of(filtered)),
                         work_refused});
}

Result<> Quarantine::get_ready() {
    if (next_checker_) return {};
    next_checker_.emplace(TRY(PackChecker::start(
        context_.confined_git, context_.scratch / fmt::format("quarantine-{}", ++rounds_), object_folders_,
        context_.start, contents_of(context_.repository.common_directory / "shallow"))));
    return {};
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
    const auto& repository = context_.repository;
    const auto& git = repository.git;
    auto limits = context_.reader.limits();
    if (holds == Holds::loose_files) {
        limits.objects = limits.entries;
        limits.one_object = limits.one_file;
        limits.inflated_objects = {limits.all_files.count + limits.inflated_objects.count};
    }
    TRY(get_ready());
    const auto checker = std::move(next_checker_.value());
    next_checker_.reset();
    const auto objects = checker.objects();
    const auto pack = checker.pack();
    TRY(context_.collector.fetch_pack(request, pack));
    std::optional<Unpacker> unpacker;
    const auto start_unpacker = [&]() -> Result<> {
        if (status_of(pack).value_or(FileStatus{}).st_size < largest_pack_to_unpack)
            unpacker.emplace(TRY(Unpacker::start(git, context_.start)));
        return {};
    };
    const auto checked =
        TRY(checker.check({pack, context_.start.str(), request.tips, known_, limits, holds == Holds::tags,
                           repository.config.is_partial_clone(), !missing_filters().empty()},
                          start_unpacker));
    TRY(refuse_unfiltered(checked.paths));
    for (std::size_t at = 0; at < checked.trees.size(); ++at) {
        const auto commit = at < request.tips.size() ? TRY(ObjectId::parse(request.tips[at])) : context_.start;
        context_.trees.emplace(commit, TRY(ObjectId::parse(checked.trees[at])));
    }
    if (unpacker) {
        TRY(unpacker->run(repository, pack, objects / "pack/pack-new.idx"));
    } else {
        TRY(output_of(TRY(git.start({"index-pack", "--stdin"}, TRY(open_file(pack, O_RDONLY)))).finish(),
                      "index-pack"));
        TRY(check_stored(git, range));
    }
    object_folders_.push_back(objects);
    append(known_, request.tips);
    return {};
}

}  // namespace berm
