#include "layers/source_layer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <future>

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "boundary/view/secret_files.hpp"
#include "git/checkout.hpp"
#include "layers/index_file.hpp"
#include "layers/split_checkout.hpp"

namespace berm {
namespace {

constexpr const char* layer_format = "2";
constexpr const char* copying_files = "copying the files, once";
// Each layer of a stack slows every look-up in the sandbox, and each pack every read of an object.
constexpr std::size_t deepest_stack = 6;
constexpr std::size_t most_pack_files = 96;
// Past this, writing the files takes long enough to need git's reports of progress.
constexpr std::size_t most_patched = 2000;

// Layers can be stacked only if all that shapes a checkout is the same for both.
std::string slot_for(const Repository& repository, const Path& prefix) {
    const auto& config = repository.config;
    Strings shaping{layer_format, prefix.str(), contents_of(repository.common_directory / "shallow"),
                    contents_of(repository.common_directory / "info/attributes"),
                    contents_of(personal_git_file(config.get("core.attributesfile"), "attributes"))};
    if (config.is_true("core.sparsecheckout"))
        shaping.push_back(contents_of(repository.git_directory / "info/sparse-checkout"));
    for (const auto& entry : config.entries()) {
        constexpr std::array keys{"core.autocrlf", "core.eol", "core.attributesfile", "core.sparsecheckout",
                                  "core.sparsecheckoutcone"};
        if (entry.key.starts_with("filter.") || contains(keys, entry.key))
            append(shaping, {entry.key, entry.value, entry.trusted ? "trusted" : ""});
    }
    return std::string(source_slot_prefix) + digest_of(shaping);
}

// git reports "Updating files:  45% (450/1000)".
Result<> finish_with_progress(Capture& running, std::string_view command, std::string label) {
    Progress progress(std::move(label));
    const auto show = [&](std::string_view report) {
        const auto counts = report.rfind("% (");
        if (counts == std::string_view::npos) return progress.show(0, 1);
        const auto [done, rest] = cut(report.substr(counts + 3), '/');
        progress.show(parse_unsigned(done).value_or(0), parse_unsigned(cut(rest, ')').first).value_or(1));
    };
    TRY(output_of(running.finish({}, show), command));
    return {};
}

Result<Capture> start_pack(const Repository& repository, std::string range, const Path& objects) {
    const auto packs = objects / "pack";
    TRY(make_folders(packs));
    const bool partial = repository.config.is_partial_clone();
    // pack-objects' own walk gives up at a tree that was never fetched.
    if (partial)
        range = TRY(repository.git.run({"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"},
                                       range));
    const Strings arguments{"pack-objects",        partial ? "--no-revs" : "--revs",
                            "--non-empty",         "--delta-base-offset",
                            "--window=0",          "--all-progress",
                            (packs / "pack").str()};
    const auto packer =
        repository.git.with_objects(objects, repository.object_folders()).with_settings({{"core.fsync", "none"}});
    return packer.start(arguments, range);
}

Result<> finish_pack(const Repository& repository, Capture& packing, const Path& objects) {
    TRY(finish_with_progress(packing, "pack-objects", "copying the history, once"));
    const auto packs = objects / "pack";
    for (const auto& name : repository.config.is_partial_clone() ? names_in(packs) : Strings{}) {
        const auto mark = packs / (name.substr(0, name.size() - 4) + "promisor");
        if (name.ends_with(".pack") && !exists(mark)) TRY(write_file(mark, ""));
    }
    return {};
}

Result<> link_or_copy(const Path& from, const Path& to) {
    TRY(make_folders(to.parent()));
    return link(from.c_str(), to.c_str()) == 0 ? Result<>{} : copy_tree(from, to);
}

// Whether LFS content has been downloaded for a file that the layer holds as a pointer.
bool lacks_downloaded_content(const Repository& repository, const Path& layer) {
    const auto pointers = contents_of(layer / "pointers");
    return std::ranges::any_of(split(pointers, '\n'),
                               [&](std::string_view object) { return exists(repository.common_directory / object); });
}

struct Cached {
    LayerId id;
    ObjectId commit;
};

// A layer that a new one can lie on, so that only the files which differ are written.
struct Ground : Cached {
    std::future<Result<IndexFile>> index;
    std::vector<Change> changes;
};

class Builder {
public:
    Builder(const LayerStore& store, const Repository& repository, SourceLayer draft, ObjectId commit)
        : store_(store),
          repository_(repository),
          git_(repository.git),
          draft_(std::move(draft)),
          commit_(std::move(commit)) {}

    Result<> build(const std::string& slot, const std::optional<Cached>& parent) {
        auto tags = TRY(
            git_.start({"for-each-ref", "--format=%(objectname) %(refname)", "--merged", commit_.str(), "refs/tags"}));
        const auto cached = parent ? std::vector<Cached>{} : TRY(cached_layers(store_.in_slot(slot)));
        const auto ancestor = parent ? parent : TRY(first_ancestor(cached));
        auto ground = TRY(find_ground(ancestor || cached.empty() ? ancestor : cached.front()));
        auto packing = TRY(start_objects(ancestor, TRY(output_of(tags.finish(), "for-each-ref"))));
        TRY(write_files(ground));
        TRY(finish_pack(repository_, packing, draft_.objects()));
        TRY(write_git_files());
        return write_file(draft_.folder / "commit", commit_.str());
    }

private:
    [[nodiscard]] SourceLayer layer(const LayerId& id) const { return {store_.path_of(id), draft_.prefix}; }

    // Leaves out the layers whose commit the user's git has since thrown away.
    [[nodiscard]] Result<std::vector<Cached>> cached_layers(const std::vector<LayerId>& ids) const {
        std::vector<Cached> layers;
        std::string commits;
        for (const auto& id : ids) {
            const auto commit = ObjectId::parse(layer(id).commit());
            if (commit) commits += layers.emplace_back(Cached{id, *commit}).commit.str() + "\n";
        }
        if (layers.empty()) return layers;
        const auto present = TRY(git_.run({"rev-list", "--no-walk", "--ignore-missing", "--stdin"}, commits));
        std::erase_if(layers, [&](const Cached& one) { return !mentions(present, one.commit.str()); });
        return layers;
    }

    [[nodiscard]] Result<std::optional<Cached>> first_ancestor(const std::vector<Cached>& layers) const {
        if (layers.empty()) return std::nullopt;
        auto range = fmt::format("^{}\n", commit_);
        for (const auto& one : layers) range += one.commit.str() + "\n";
        const auto beyond = TRY(git_.run({"rev-list", "--stdin"}, range));
        for (const auto& one : layers) {
            if (!mentions(beyond, one.commit.str())) return std::optional(one);
        }
        return std::nullopt;
    }

    // git packs the history while the files are written.
    Result<Capture> start_objects(const std::optional<Cached>& ancestor, const std::string& tags) {
        const auto packs = draft_.objects() / "pack";
        TRY(write_file(draft_.folder / "tags", tags));
        auto wanted = commit_.str() + "\n";
        for (const auto line : split(tags, '\n')) wanted += std::string(cut(line, ' ').first) + "\n";

        const auto inherited = ancestor ? names_in(layer(ancestor->id).objects() / "pack") : Strings{};
        const bool incremental = ancestor && inherited.size() < most_pack_files;
        if (incremental) wanted += "^" + ancestor->commit.str() + "\n";
        for (const auto& name : incremental ? inherited : Strings{})
            TRY(link_or_copy(layer(ancestor->id).objects() / "pack" / name, packs / name));
        return start_pack(repository_, wanted, draft_.objects());
    }

    Result<std::optional<Ground>> find_ground(std::optional<Cached> beneath) const {
        if (beneath && store_.stack_of(beneath->id).size() >= deepest_stack) {
            const auto bottom = TRY(cached_layers({store_.stack_of(beneath->id).back()}));
            beneath = bottom.empty() ? std::nullopt : std::optional(bottom.front());
        }
        if (!beneath || lacks_downloaded_content(repository_, store_.path_of(beneath->id))) return std::nullopt;
        // A large index takes as long to read as git takes to list the changes.
        auto index = std::async(IndexFile::open, layer(beneath->id).index(), commit_.size());
        auto changes = TRY(changes_between(git_, beneath->commit, commit_, Listing::files_and_folders));
        // New attributes can change how any file is written, and a new submodule's empty folder would hide nothing.
        const auto needs_all = [](const Change& change) {
            return change.path.name() == ".gitattributes" || (change.mode == gitlink_mode && change.kind != 'M');
        };
        if (std::ranges::any_of(changes, needs_all)) return std::nullopt;
        return std::optional(Ground{*beneath, std::move(index), std::move(changes)});
    }

    Result<> write_files(std::optional<Ground>& beneath) {
        const auto top = draft_.files() / draft_.prefix;
        TRY(make_folders(top));
        TRY(make_folders(draft_.index().parent()));
        if (!beneath) return write_all_files(top);
        TRY(write_file(draft_.folder / "beneath", join(store_.stack_of(beneath->id), "\n")));
        const auto& changes = beneath->changes;
        // Only read-tree knows which new files a sparse checkout has.
        if (changes.size() > most_patched || repository_.config.is_true("core.sparsecheckout")) {
            TRY(copy_tree(layer(beneath->id).index(), draft_.index()));
            TRY(read_trees({"-m", beneath->commit.str(), commit_.str()}));
        } else {
            TRY(patch_files(layer(beneath->id), TRY(beneath->index.get()), changes));
        }
        return mark_deleted(top, changes);
    }

    Result<> write_all_files(const Path& top) const {
        // Any other filter may not expect to run twice at once.
        auto filters = repository_.config.filters();
        filters.erase("lfs");
        if (has_large_index(repository_) && filters.empty() && !repository_.config.is_true("core.sparsecheckout")) {
            if (check_out_in_parts(writer(), commit_, top, draft_.index(), copying_files)) return note_all_files();
            // One git copes with names that collide, as they may on a disk that ignores case.
            TRY(remove_tree(top));
            TRY(make_folders(top));
        }
        return read_trees({"--reset", commit_.str()});
    }

    Result<> read_trees(const Strings& mode_and_commits) const {
        Strings arguments{"read-tree", "-u", "-v"};
        append(arguments, mode_and_commits);
        auto running = TRY(writer().start(arguments));
        TRY(finish_with_progress(running, "read-tree", copying_files));
        return note_all_files();
    }

    Result<> note_all_files() const {
        const auto index = TRY(IndexFile::open(draft_.index(), commit_.size()));
        return write_notable(index, index.entries());
    }

    Result<> patch_files(const SourceLayer& beneath, const IndexFile& before,
                         const std::vector<Change>& changes) const {
        std::set<Path> changed;
        std::vector<Path> written;
        std::string entries;
        for (const auto& change : changes) {
            changed.insert(change.path);
            if (change.kind == 'D' || change.mode == folder_mode) continue;
            written.push_back(change.path);
            entries += fmt::format("{} {}\t{}", change.mode, change.object, change.path) + '\0';
        }
        const auto file = draft_.folder / "patch";
        const auto git = writer().with_index(file);
        TRY(write_file(file, before.with_only(before.named(".gitattributes"))));
        if (!written.empty()) {
            TRY(git.run({"update-index", "-z", "--index-info"}, entries));
            TRY(git.run({"checkout-index", "--index", "-z", "--stdin"}, nul_terminated(written)));
        }
        const auto patch = TRY(IndexFile::open(file, commit_.size()));
        TRY(before.patched(changed, patch).write_to(draft_.index()));

        // Only the entries that were notable before, and the new ones, need a look.
        IndexFile::Entries candidates;
        const auto submodules = beneath.submodules();
        const auto secret_names = beneath.secret_names();
        auto paths = changed;
        for (const auto name : split(secret_names, '\0')) paths.emplace(name);
        for (const auto& [path, commit] : submodules) paths.insert(path);
        for (const auto& path : paths) {
            if (const auto* entry = (changed.contains(path) ? patch : before).find(path.str()))
                candidates.push_back(*entry);
        }
        TRY(write_notable(before, candidates));
        return remove_tree(file);
    }

    [[nodiscard]] Git writer() const {
        return git_.with_work_tree(draft_.files() / draft_.prefix)
            .with_index(draft_.index())
            .with_settings({{"core.symlinks", "true"},
                            {"core.ignorecase", "false"},
                            {"core.ignorestat", "false"},
                            {"core.untrackedcache", "false"},
                            {"index.sparse", "false"},
                            {"checkout.workers", "0"}});
    }

    static Result<> mark_deleted(const Path& top, const std::vector<Change>& changes) {
        std::set<Path> deleted;
        for (const auto& change : changes) {
            if (change.kind == 'D') deleted.insert(change.path);
        }
        const auto root = TRY(open_file(top, O_PATH | O_DIRECTORY));
        for (const auto& path : deleted) {
            // A deleted folder may now be a link, which must not be followed.
            if (deleted.contains(path.parent())) continue;
            if (!status_of(TRY(make_folders_beneath(root, path.parent())), path.name())) TRY(make_whiteout(top / path));
        }
        return {};
    }

    Result<> write_git_files() {
        const auto directory = draft_.index().parent();
        const auto& common = repository_.common_directory;
        for (const char* folder : {"refs/heads", "refs/tags", "objects/info", "objects/pack", "info", "hooks"})
            TRY(make_folders(directory / folder));
        TRY(write_file(directory / "objects/info/alternates", borrowed_objects_path(draft_.prefix).str() + "\n"));
        TRY(copy_tree(common / "shallow", directory / "shallow"));
        TRY(copy_tree(common / "info/attributes", directory / "info/attributes"));
        TRY(copy_tree(repository_.git_directory / "info/sparse-checkout", directory / "info/sparse-checkout"));
        if (!repository_.config.has_lfs() || !exists(common / "lfs")) return {};

        // LFS objects come along, so that `git checkout` and `git stash` work on their files inside.
        std::string pointers;
        const auto listing = TRY(git_.run({"lfs", "ls-files", "--long", commit_.str()}));
        for (const auto line : split(listing, '\n')) {
            const auto id = ObjectId::parse(cut(line, ' ').first);
            if (!id) continue;
            const auto object = Path("lfs/objects") / id->str().substr(0, 2) / id->str().substr(2, 2) / id->str();
            if (!exists(common / object)) {
                pointers += object.str() + "\n";
            } else if (!exists(directory / object)) {
                TRY(link_or_copy(common / object, directory / object));
            }
        }
        return write_file(draft_.folder / "pointers", pointers);
    }

    // Lists those of the entries that are submodules, or are named like secrets.
    Result<> write_notable(const IndexFile& index, const IndexFile::Entries& entries) const {
        std::string gitlinks;
        std::string suspects;
        for (const auto& entry : entries) {
            if (IndexFile::is_submodule(entry))
                gitlinks += fmt::format("{} {} 0\t{}", gitlink_mode, index.object_of(entry), entry.path) + '\0';
            if (has_secret_name(entry.path.substr(entry.path.rfind('/') + 1)))
                suspects += std::string(entry.path) + '\0';
        }
        if (!suspects.empty()) TRY(write_file(draft_.folder / "secret-names", suspects));
        return gitlinks.empty() ? Result<>{} : write_file(draft_.folder / "submodules", gitlinks);
    }

    const LayerStore& store_;
    const Repository& repository_;
    const Git& git_;
    SourceLayer draft_;
    ObjectId commit_;
};

}  // namespace

std::string stamp_of_refs(const Repository& repository, const Strings& folders, std::string_view passed_over) {
    const auto& common = repository.common_directory;
    std::string stamp;
    const auto note = [&](const std::string& name, const FileStatus& status) { stamp += stamp_of(name, status); };
    for (const char* table : {"packed-refs", "reftable/tables.list", "shallow"})
        note(table, status_of(common / table).value_or(FileStatus{}));
    for (const auto& folder : folders) {
        for (const auto& name : names_in(common / folder)) {
            if (name == passed_over) continue;
            note(name, status_of(common / folder / name).value_or(FileStatus{}));
            if (const auto inner = open_file(common / folder / name, O_RDONLY | O_DIRECTORY)) walk_tree(*inner, note);
        }
    }
    return stamp;
}

Result<> pack_history(const Repository& repository, std::string range, const Path& objects) {
    auto packing = TRY(start_pack(repository, std::move(range), objects));
    return finish_pack(repository, packing, objects);
}

std::vector<Path> stack_of_source(const LayerStore& store, const LayerId& id, const Path& prefix) {
    std::vector<Path> stack{SourceLayer{store.path_of(id), prefix}.git_files()};
    for (const auto& lower : store.stack_of(id)) stack.push_back(store.path_of(lower) / "files");
    return stack;
}

Path borrowed_objects_path(const Path& prefix) {
    return Path("/.berm/objects") / (prefix.empty() ? "project" : digest_of({prefix.str()}));
}

std::map<Path, ObjectId> SourceLayer::submodules() const {
    std::map<Path, ObjectId> found;
    const auto gitlinks = contents_of(folder / "submodules");
    for (const auto entry : split(gitlinks, '\0')) {
        const auto [fields, path] = cut(entry, '\t');
        if (auto commit = ObjectId::parse(split(fields, ' ').at(1))) found.emplace(path, std::move(*commit));
    }
    return found;
}

Result<LayerId> ensure_source_layer(LayerStore& store, const Repository& repository, const Path& prefix,
                                    const ObjectId& commit, const std::optional<ObjectId>& parent) {
    const auto beneath =
        parent ? std::optional(Cached{TRY(ensure_source_layer(store, repository, prefix, *parent)), *parent})
               : std::nullopt;
    const auto slot = slot_for(repository, prefix);
    auto id = slot + "-" + digest_of({commit.str(), stamp_of_refs(repository, {"refs/tags"})});
    while (lacks_downloaded_content(repository, store.path_of(id))) id = fmt::format("{}-{}", slot, digest_of({id}));
    TRY(store.ensure(id, [&](const Path& draft) {
        return Builder(store, repository, {draft, prefix}, commit).build(slot, beneath);
    }));
    return id;
}

}  // namespace berm
