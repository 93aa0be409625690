#include <set>

#include "helpers/review/change/change.hpp"
#include "helpers/review/change/secrets.hpp"
#include "helpers/review/change/source.hpp"

namespace berm::review::change {
namespace {

constexpr std::size_t most_versions = 200'000;
constexpr std::size_t most_secrets = 1000;

// An object to search, and where it was first seen.
struct Sighting {
    std::string object;
    Path path;  // empty for a commit itself
    std::string commit;
};

// Parents are fed before their children, so a blob that is first seen as a "before" was there before the work.
struct Sightings {
    std::set<std::pair<std::string, Path>> seen;
    std::vector<Sighting> inherited;
    std::vector<Sighting> added;

    void add_before(const RawChange& change) {
        for (const auto& entry : change.before) add(entry, change, inherited);
    }
    void add_after(const RawChange& change) { add(change.after, change, added); }
    [[nodiscard]] bool is_full() const { return seen.size() >= most_versions; }

    void add(const TreeEntry& entry, const RawChange& change, std::vector<Sighting>& to) {
        // Some rules go by the file's name, so a blob counts again under another name.
        if (entry.is_blob() && !is_full() && seen.emplace(entry.object, change.path).second)
            to.push_back({entry.object, change.path, change.commit});
    }
};

Strings objects_of(const std::vector<Sighting>& sightings) {
    Strings objects;
    for (const auto& sighting : sightings) objects.push_back(sighting.object);
    return objects;
}

// A plain password may well serve two kinds of login, and each file is a finding.
std::string identity_of(const Secret& secret) {
    return (secret.rule->any_value ? secret.rule->say : "") + std::string(secret.value);
}

struct Leak {
    Finding finding;
    std::string commit;
    bool is_in_result = false;
};

Finding worded(const Leak& leak) {
    auto finding = leak.finding;
    const auto commit = leak.commit.substr(0, 10);
    if (finding.path.empty()) {
        finding.message = fmt::format("the message of commit {} has {}", commit, finding.message);
    } else if (leak.is_in_result) {
        finding.message = "adds " + finding.message;
    } else {
        finding.message = fmt::format("commit {} adds {}, which stays in the history", commit, finding.message);
    }
    return finding;
}

}  // namespace

Result<Findings> secrets_added(const GitData& git, const Range& work, const std::vector<RawChange>& changes) {
    const auto listing = TRY(git.read(GitData::About::commits, {work.base, work.tip}));
    const auto lines = split(listing, '\n');
    const Strings commits(lines.begin(), lines.end());
    Sightings sightings;
    std::set<std::string> in_result;
    for (const auto& change : changes) {
        sightings.add_before(change);
        in_result.insert(change.after.object);
    }
    TRY(list_changes(git, commits, [&](const RawChange& change) {
        sightings.add_before(change);
        sightings.add_after(change);
    }));
    for (const auto& change : changes) sightings.add_after(change);
    for (const auto& commit : commits) sightings.added.push_back({commit, {}, commit});

    Findings findings;
    if (commits.size() > protocol::most_commits_reviewed || sightings.is_full())
        findings.push_back({"unread", Severity::ask, {}, "the history is too long to search all of it for secrets"});
    std::map<std::string, Leak> leaks;
    TRY(read_objects(git, objects_of(sightings.added), [&](std::size_t at, std::optional<std::string_view> bytes) {
        const auto& where = sightings.added[at];
        if (!bytes) {
            const auto what = where.commit.empty() ? "it" : "what commit " + where.commit.substr(0, 10) + " has";
            findings.push_back({"unread", Severity::ask, where.path, what + " is too large to search for secrets"});
        }
        const auto text = decoded(bytes.value_or(""));
        for (const auto& secret : secrets_in(where.path, text)) {
            const auto line = where.path.empty() ? 0 : secret.line;
            const Finding finding{"secret", secret.rule->severity_in(where.path), where.path, secret.rule->say, line};
            Leak leak{finding, where.commit, in_result.contains(where.object)};
            auto& known = leaks.try_emplace(identity_of(secret), leak).first->second;
            const auto rank = [](const Leak& one) { return std::pair(one.finding.severity, !one.is_in_result); };
            if (rank(leak) < rank(known)) known = std::move(leak);
            if (leaks.size() <= most_secrets) continue;
            findings.push_back({"secret", Severity::block, where.path, "there are too many secrets to list"});
            break;
        }
    }));
    if (leaks.empty()) return findings;

    TRY(read_objects(git, objects_of(sightings.inherited), [&](std::size_t at, std::optional<std::string_view> bytes) {
        const auto text = decoded(bytes.value_or(""));
        for (const auto& secret : secrets_in(sightings.inherited[at].path, text)) leaks.erase(identity_of(secret));
    }));
    for (const auto& [value, leak] : leaks) findings.push_back(worded(leak));
    return findings;
}

}  // namespace berm::review::change
