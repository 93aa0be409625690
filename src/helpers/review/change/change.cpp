#include "helpers/review/change/change.hpp"

#include <set>

#include "helpers/review/change/examiner.hpp"
#include "helpers/review/change/test_settings.hpp"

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
    explicit Walk(const ChangeRules& rules) : examiner_(rules) {}

    Result<> visit(const GitData& git, const Range& work, const Path& prefix) {
        std::vector<RawChange> changes;
        TRY(list_changes(git, work, [&](RawChange change) { changes.push_back(std::move(change)); }));
        for (auto& finding : TRY(secrets_added(git, work, changes))) {
            finding.path = finding.path.empty() ? prefix : prefix / finding.path;
            findings_.push_back(std::move(finding));
        }
        TRY(examine_files(git, changes, prefix));
        for (const auto& change : changes) {
            if (change.after.mode == gitlink_mode || change.before.front().mode == gitlink_mode)
                TRY(visit_submodule(git, change, prefix / change.path));
        }
        return {};
    }

    Findings finish() {
        append(findings_, examiner_.finish());
        return fit_to_show(std::move(findings_));
    }

private:
    Result<> examine_files(const GitData& git, const std::vector<RawChange>& changes, const Path& prefix) {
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

    Result<> visit_submodule(const GitData& git, const RawChange& change, const Path& path) {
        if (change.after.mode != change.before.front().mode) {
            const bool is_added = change.after.mode == gitlink_mode;
            findings_.push_back({"dependency", Severity::ask, path,
                                 is_added ? "adds a submodule, whose files were not read" : "removes a submodule"});
            return {};
        }
        const Range moved{change.before.front().object, change.after.object};
        if (const auto submodule = TRY(git.submodule(change.path, moved))) return visit(*submodule, moved, path);
        findings_.push_back({"unread", Severity::ask, path, "moves a submodule whose commits are not here to read"});
        return {};
    }

    Examiner examiner_;
    Findings findings_;
};

}  // namespace

Result<Findings> review_change(const GitData& git, const Range& work, const ChangeRules& rules) {
    Walk walk(rules);
    TRY(walk.visit(git, work, {}));
    return walk.finish();
}

Result<std::vector<Path>> changed_test_settings(const GitData& git, const Range& work) {
    std::vector<RawChange> changes;
    TRY(list_changes(git, work, [&](RawChange change) {
        if (has_test_settings(change.path)) changes.push_back(std::move(change));
    }));
    Strings objects;
    for (const auto& change : changes) {
        for (const auto* entry : {&change.before.front(), &change.after})
            objects.push_back(entry->mode.starts_with("100") ? entry->object : "");
    }
    std::vector<Path> paths;
    std::optional<std::string> before;
    TRY(read_objects(git, objects, [&](std::size_t at, std::optional<std::string_view> bytes) {
        const auto& change = changes[at / 2];
        if (at % 2 == 0) {
            before = bytes;
        } else if (!before || !bytes || kind_of(change.after) == FileKind::link ||
                   test_settings_differ(change.path, *before, *bytes)) {
            paths.push_back(change.path);
        }
    }));
    return paths;
}

Result<bool> keeps_a_line(const GitData& git, const Strings& versions) {
    std::set<std::string, std::less<>> committed;
    std::set<std::string, std::less<>> added;
    bool keeps = false;
    TRY(read_objects(git, versions, [&](std::size_t at, std::optional<std::string_view> bytes) {
        for (const auto line : split(bytes.value_or(""), '\n')) {
            if (at == 0) committed.emplace(line);
            if (at == 1 && !committed.contains(line) && !trim(line).empty()) added.emplace(line);
            keeps = keeps || (at == 2 && added.contains(line));
        }
        keeps = keeps || (at == 1 && bytes && added.empty());
    }));
    return keeps;
}

}  // namespace berm::review::change
