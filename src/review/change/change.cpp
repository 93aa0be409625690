#include "review/change/change.hpp"

#include "base/tree.hpp"
#include "review/change/examiner.hpp"
#include "review/change/secret_history.hpp"

namespace berm::review::change {
namespace {

FileKind kind_of(const TreeEntry& entry) {
    if (!entry.is_blob()) return FileKind::absent;
    if (entry.mode == "120000") return FileKind::link;
    return entry.mode == "100755" ? FileKind::executable : FileKind::plain;
}

// Goes through a repository and its submodules. Their files are examined together, under the paths that the user sees.
class Walk {
public:
    Walk(Path empty_folder, const ChangeRules& rules) : empty_folder_(std::move(empty_folder)), examiner_(rules) {}

    Result<> visit(const Repository& repository, const Work& work, const Path& prefix) {
        // With no work tree and no index, git finds no attributes and no submodule settings.
        const auto git = repository.git.with_work_tree(empty_folder_).with_index(empty_folder_ / "none");
        std::vector<RawChange> changes;
        TRY(list_changes(git, work, [&](RawChange change) { changes.push_back(std::move(change)); }));
        for (auto& finding : TRY(secrets_added(git, work, changes))) {
            finding.path = finding.path.empty() ? prefix : prefix / finding.path;
            findings_.push_back(std::move(finding));
        }
        TRY(examine_files(git, changes, prefix));
        for (const auto& change : changes) {
            if (change.after.mode == gitlink_mode || change.before.front().mode == gitlink_mode)
                TRY(visit_submodule(repository, change, prefix / change.path));
        }
        return {};
    }

    Findings finish() {
        append(findings_, examiner_.finish());
        return fit_to_show(std::move(findings_));
    }

private:
    Result<> examine_files(const Git& git, const std::vector<RawChange>& changes, const Path& prefix) {
        Strings objects;
        std::set<std::string> deleted;
        const auto likeness = [](const Path& path, const TreeEntry& entry) {
            return entry.mode + entry.object + path.name();
        };
        for (const auto& change : changes) {
            for (const auto* entry : {&change.before.front(), &change.after})
                objects.push_back(entry->is_blob() ? entry->object : "");
            if (change.after.object.empty()) deleted.insert(likeness(change.path, change.before.front()));
        }
        Version before;
        return read_objects(git, objects, [&](std::size_t at, std::optional<std::string_view> bytes) {
            const auto& change = changes[at / 2];
            const auto path = prefix / change.path;
            if (at % 2 == 0) {
                before = Version(path, kind_of(change.before.front()), bytes);
            } else if (before.exists() || change.after.is_blob()) {
                examiner_.examine({path, std::exchange(before, {}), Version(path, kind_of(change.after), bytes),
                                   deleted.contains(likeness(change.path, change.after))});
            }
        });
    }

    Result<> visit_submodule(const Repository& repository, const RawChange& change, const Path& path) {
        if (change.after.mode != change.before.front().mode) {
            const bool is_added = change.after.mode == gitlink_mode;
            findings_.push_back({"dependency", Severity::ask, path,
                                 is_added ? "adds a submodule, whose files were not read" : "removes a submodule"});
            return {};
        }
        const auto submodule = repository.related(repository.top / change.path);
        const auto base = submodule ? TRY(find_commit(submodule->git, change.before.front().object)) : std::nullopt;
        const auto tip = submodule ? TRY(find_commit(submodule->git, change.after.object)) : std::nullopt;
        if (base && tip) return visit(*submodule, {*base, *tip}, path);
        findings_.push_back({"unread", Severity::ask, path, "moves a submodule whose commits are not here to read"});
        return {};
    }

    Path empty_folder_;
    Examiner examiner_;
    Findings findings_;
};

}  // namespace
}  // namespace berm::review::change

namespace berm::review {

Result<Findings> findings_in(const Repository& repository, const Work& work, const Path& scratch,
                             const ChangeRules& rules) {
    if (work.base == work.tip) return Findings{};
    const auto empty = TRY(ScratchFolder::make_in(scratch));
    change::Walk walk(empty.path(), rules);
    TRY(walk.visit(repository, work, {}));
    return walk.finish();
}

}  // namespace berm::review
