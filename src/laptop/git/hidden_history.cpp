#include "laptop/git/hidden_history.hpp"

#include "remote/manifest.hpp"
#include "remote/parcel.hpp"

namespace berm::laptop {
namespace {

using Ids = std::set<std::string>;

// Adds every commit that descends from one of `tainted`. Each line has a commit and its parents, oldest first.
void spread(const std::vector<std::string_view>& lines, Ids& tainted) {
    for (const auto line : lines) {
        const auto ids = split(line, ' ');
        if (std::ranges::any_of(ids, [&](std::string_view id) { return tainted.contains(std::string(id)); }))
            tainted.emplace(ids.front());
    }
}

// The memo needs only the border between the two kinds of commit, beside the commits that were asked about.
void note_border(const std::vector<std::string_view>& lines, const Ids& tainted, remote::Manifest& known) {
    for (const auto line : lines) {
        const auto words = split(line, ' ');
        const Strings ids(words.begin(), words.end());
        if (!tainted.contains(ids.front())) continue;
        bool is_first = true;
        for (std::size_t parent = 1; parent < ids.size(); ++parent) {
            is_first = is_first && !tainted.contains(ids[parent]);
            if (!tainted.contains(ids[parent])) known.set(ids[parent], "clean");
        }
        if (is_first) known.set(ids.front(), "tainted");
    }
}

}  // namespace

Result<Ids> with_hidden_history(const Git& git, const Strings& commits,
                                const std::function<bool(const Path&)>& is_hidden, const Path& memo) {
    auto known = remote::Manifest::load(memo);
    Ids tainted;
    Strings clean;
    for (const auto& [id, state] : known.beneath("")) state == "clean" ? clean.push_back(id) : void(tainted.insert(id));
    auto unknown = commits;
    std::erase_if(unknown, [&](const std::string& id) { return !known.get(id).empty(); });
    if (unknown.empty()) return tainted;

    const auto listing = TRY(git.run({"rev-list", "--topo-order", "--reverse", "--parents", "--stdin"},
                                     remote::range_of(unknown, TRY(remote::present_among(git, clean)))));
    const auto lines = split(listing, '\n');
    spread(lines, tainted);
    std::string unread;
    for (const auto line : lines) {
        if (const std::string id(cut(line, ' ').first); !tainted.contains(id)) unread += id + "\n";
    }
    // A history that cannot be read, as in a clone without trees, is not known to be clean.
    auto touching = commits_touching(git, unread, is_hidden);
    if (!touching) return Ids(commits.begin(), commits.end());
    tainted.merge(*touching);
    spread(lines, tainted);
    note_border(lines, tainted, known);
    for (const auto& id : unknown) known.set(id, tainted.contains(id) ? "tainted" : "clean");
    TRY(known.save(memo));
    return tainted;
}

}  // namespace berm::laptop
