#include "helpers/guest/collect/collector.hpp"

#include <set>

#include "base/files.hpp"
#include "base/git_text.hpp"

namespace berm::guest {
namespace {

using protocol::NamedCommit;

// The held commits must fit in one message.
constexpr std::size_t most_held = 15'000;
constexpr std::size_t longest_name = 100;

// git's own list of reflogs and refs leaves out the commits that these files name.
constexpr std::array operation_files{"MERGE_HEAD",
                                     "CHERRY_PICK_HEAD",
                                     "REBASE_HEAD",
                                     "MERGE_AUTOSTASH",
                                     "rebase-merge/autostash",
                                     "rebase-apply/autostash",
                                     "rebase-merge/orig-head",
                                     "rebase-apply/orig-head"};

// Gathers what holds each commit. Work comes before what is superseded, and a ref's name before a reflog's.
class Holders {
public:
    explicit Holders(const CleanGit& git) : git_(git) {}

    Result<> read_refs() {
        const auto listing =
            TRY(git_.run({"for-each-ref", "--format=%(objectname):%(*objectname):%(*objecttype) %(refname:lstrip=2)"}));
        for (const auto line : split(listing, '\n')) {
            const auto [ids, name] = cut(line, ' ');
            const auto [id, tagged] = cut(ids, ':');
            const auto [target, type] = cut(tagged, ':');
            add(target.empty() ? id : target, name.empty() ? "a stash" : name);
            if (type == "commit") tags_.push_back({std::string(id), std::string(name.substr(0, longest_name))});
        }
        return {};
    }

    // The annotated tags that the task made. A tag's message is stored nowhere else.
    [[nodiscard]] Result<std::vector<NamedCommit>> new_tags() const {
        std::string ids;
        for (const auto& tag : tags_) ids += tag.id + "\n";
        const auto answers =
            ids.empty() ? ""
                        : TRY(git_.relying_on(protocol::Reliance::nothing).run({"cat-file", "--batch-check"}, ids));
        std::vector<NamedCommit> found;
        const auto lines = split(answers, '\n');
        for (std::size_t at = 0; at < lines.size(); ++at) {
            if (lines[at].ends_with(" missing")) found.push_back(tags_.at(at));
        }
        return found;
    }

    void read_operations() {
        std::vector<Path> directories{git_.directory()};
        for (const auto& name : names_in(git_.directory() / "worktrees"))
            directories.push_back(git_.directory() / "worktrees" / name);
        for (const auto& directory : directories) {
            for (const char* file : operation_files) {
                const auto text = small_file(directory / file);
                for (const auto id : split(text, '\n')) add(id, file);
            }
        }
    }

    // A commit that a branch once had, or that a rebase made on its way, was replaced on purpose.
    Result<> read_reflogs() {
        const auto listing = TRY(git_.run({"log", "--walk-reflogs", "--all", "--format=%H %gD %gs"}));
        std::vector<std::string_view> visited;
        std::set<std::string_view> replaced;
        for (const auto line : split(listing, '\n')) {
            const auto [id, rest] = cut(line, ' ');
            const auto [entry, action] = cut(rest, ' ');
            const auto log = cut(entry, '@').first;
            if (log == "refs/stash" || log == "stash") {
                add(id, "a stash");
            } else if (log.ends_with("HEAD") && !action.starts_with("rebase")) {
                visited.push_back(id);
            } else {
                replaced.insert(id);
            }
        }
        for (const auto id : visited) {
            if (!replaced.contains(id)) add(id, "a commit on no branch");
        }
        // This lists every reflog's commits, and also the commit that the oldest entry of each log moved away from.
        const auto all = TRY(git_.run({"rev-list", "--no-walk", "--reflog", "--stdin"}));
        for (const auto id : split(all, '\n')) add(id, "an earlier version", true);
        return {};
    }

    // The held commits that neither `known` nor another held commit reaches.
    Result<std::vector<NamedCommit>> tips(const Strings& known) const {
        std::vector<NamedCommit> found;
        std::string excluded;
        for (const auto& id : known) excluded += "^" + id + "\n";
        for (const bool is_superseded : {false, true}) {
            std::string wanted;
            for (const auto& one : all_) wanted += one.is_superseded == is_superseded ? one.id + "\n" : "";
            if (wanted.empty()) continue;
            const auto listing =
                TRY(git_.run({"rev-list", "--ignore-missing", "--parents", "--stdin"}, wanted + excluded));
            std::set<std::string_view> commits;
            std::set<std::string_view> parents;
            for (const auto line : split(listing, '\n')) {
                const auto ids = split(line, ' ');
                commits.insert(ids.front());
                parents.insert(ids.begin() + 1, ids.end());
            }
            for (const auto& one : all_) {
                if (one.is_superseded != is_superseded || parents.contains(one.id) || commits.erase(one.id) == 0)
                    continue;
                found.push_back(one);
                excluded += "^" + one.id + "\n";
            }
        }
        return found;
    }

private:
    void add(std::string_view id, std::string_view name, bool is_superseded = false) {
        if (is_object_id(id))
            all_.push_back({std::string(id), std::string(name.substr(0, longest_name)), is_superseded});
    }

    const CleanGit& git_;
    std::vector<NamedCommit> all_;
    std::vector<NamedCommit> tags_;
};

}  // namespace

Result<protocol::HeldCommits> list_held(const CleanGit& git, const Strings& known) {
    Holders holders(git);
    const bool has_refs = holders.read_refs().has_value();
    holders.read_operations();
    const bool has_reflogs = holders.read_reflogs().has_value();
    auto tips = TRY(holders.tips(known));
    auto tags = TRY(holders.new_tags());
    const bool is_complete = has_refs && has_reflogs && tips.size() + tags.size() <= most_held;
    tips.resize(std::min(tips.size(), most_held));
    tags.resize(std::min(tags.size(), most_held - tips.size()));
    return protocol::HeldCommits{std::move(tips), is_complete, std::move(tags)};
}

}  // namespace berm::guest
