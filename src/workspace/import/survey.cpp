#include "workspace/import/survey.hpp"

#include <fcntl.h>

namespace berm {
namespace {

using protocol::EntryKind;

// Python and Aider write these beside the sources, with no mark.
bool is_known_cache(const Path& folder) {
    return folder.name() == "__pycache__" || folder.name().starts_with(".aider.tags.cache.");
}

// Tools mark these as their own, or never mean them to be committed. Rules that a task adds do not count, so without
// this a first `npm install` or `pytest` would land on the branch.
// Returns whether it removed any from `entries`.
bool drop_generated(const Path& folder, std::vector<LayerFile>& entries) {
    const auto among = [](std::string_view names) {
        return [listed = split(names, ' ')](const LayerFile& entry) { return contains(listed, entry.path.name()); };
    };
    const auto has = [&](std::string_view names) { return std::ranges::any_of(entries, among(names)); };
    // A virtual environment can be made in a folder that has sources too.
    if (has("pyvenv.cfg"))
        return std::erase_if(entries,
                             among("bin etc include lib lib64 share pyvenv.cfg .gitignore .lock CACHEDIR.TAG")) != 0;
    const bool installed = folder.name() == "node_modules" &&
                           has(".package-lock.json .modules.yaml .yarn-state.yml .yarn-integrity .bin .cache");
    if (!installed && !is_known_cache(folder) && !has("CACHEDIR.TAG")) return false;
    entries.clear();
    return true;
}

// The starting state's ignore rules.
class IgnoreRules {
public:
    IgnoreRules(const ImportContext& context, const IndexFile& start)
        : start_(start), tree_(context.scratch / "rules"), git_(context.at_start().with_work_tree(tree_)) {}

    Result<std::set<Path>> ignored_among(const std::vector<LayerFile>& entries) {
        if (entries.empty()) return std::set<Path>{};
        if (!top_) TRY(write_rules());
        std::string questions;
        for (const auto& entry : entries) {
            // git looks at the disk to learn what is a folder. "./" keeps a leading ':' from being read as magic.
            if (is_folder(entry.kind)) best_effort(make_folders_beneath(top_, entry.path));
            questions += "./" + entry.path.str() + '\0';
        }
        const auto answer = TRY(git_.attempt({"check-ignore", "--no-index", "-z", "--stdin"}, questions));
        if (answer.status > 1) return Failure(output_of(answer, "check-ignore").error());
        std::set<Path> ignored;
        for (const auto name : split(answer.output, '\0')) ignored.emplace(name.substr(2));
        return ignored;
    }

private:
    Result<> write_rules() {
        TRY(make_folders(tree_));
        std::vector<Path> files;
        for (const auto& entry : start_.named(".gitignore")) {
            if (IndexFile::mode_of(entry).starts_with("100") && !start_.is_sparse(entry))
                files.emplace_back(entry.path);
        }
        if (!files.empty()) TRY(git_.run({"checkout-index", "-z", "--stdin"}, nul_terminated(files)));
        top_ = TRY(open_file(tree_, O_PATH | O_DIRECTORY));
        return {};
    }

    const IndexFile& start_;
    Path tree_;
    Git git_;
    Fd top_;
};

class Surveyor {
public:
    Surveyor(const ImportContext& context, const SurveyRules& rules)
        : context_(context), rules_(rules), ignore_(context, rules.tracked.start()) {}

    // A level at a time, so that the questions to the exporter and to git are few.
    Result<Survey> run(bool whole) {
        survey_.removed = rules_.untracked;
        for (next_ = {{{}, whole}}; !next_.empty();) {
            const auto level = std::exchange(next_, {});
            std::vector<Path> paths;
            paths.reserve(level.size());
            for (const auto& folder : level) paths.push_back(context_.prefix() / folder.path);
            auto listings = TRY(context_.reader.list(paths));
            for (std::size_t index = 0; index < level.size(); ++index) take_folder(level[index], listings[index]);

            const auto candidates = std::exchange(untracked_, {});
            const auto ignored = TRY(ignore_.ignored_among(candidates));
            for (const auto& entry : candidates) {
                if (!ignored.contains(entry.path)) take(entry, false);
            }
        }
        report();
        return std::move(survey_);
    }

private:
    [[nodiscard]] bool is_wanted(const Path& path) const {
        const auto inside = path.str() + "/";
        const auto committed = rules_.committed.lower_bound(inside);
        return path.empty() || rules_.tracked.find(path) || rules_.committed.contains(path.str()) ||
               rules_.tracked.has_any_beneath(path) ||
               (committed != rules_.committed.end() && committed->starts_with(inside));
    }

    [[nodiscard]] bool is_too_deep(const Path& path) const {
        const auto& limits = context_.reader.limits();
        return path.str().size() > limits.longest_path ||
               std::cmp_greater(std::ranges::count(path.str(), '/'), limits.deepest_folder);
    }

    void remove_beneath(const Path& folder) {
        for (auto& path : rules_.tracked.checked_out_beneath(folder)) survey_.removed.insert(std::move(path));
    }

    void take_folder(const LayerFolder& folder, LayerReader::Listing& listing) {
        if (!listing) {
            // Unread is not deleted.
            std::erase_if(survey_.removed, [&](const Path& path) { return folder.path.contains(path); });
            return unread_.push_back((context_.prefix() / folder.path).str());
        }
        if (!is_wanted(folder.path) && drop_generated(folder.path, *listing))
            generated_.push_back((context_.prefix() / folder.path).str());
        if (folder.whole) remove_beneath(folder.path);
        for (auto& entry : *listing) {
            const auto in_project = std::exchange(entry.path, entry.path.relative_to(context_.prefix()));
            if (entry.path.name() == ".git") {
                if (!folder.path.empty() && is_folder(entry.kind)) nested_.push_back(in_project.str());
            } else if (is_too_deep(in_project)) {
                unread_.push_back(in_project.str().substr(0, 60) + "...");
            } else if (is_wanted(entry.path)) {
                take(entry, folder.whole);
            } else if (entry.kind != EntryKind::deleted && std::ranges::none_of(rules_.carried, [&](const Path& root) {
                           return root.contains(in_project);
                       })) {
                untracked_.push_back(entry);
            }
        }
    }

    void take(const LayerFile& entry, bool in_whole_folder) {
        const auto tracked = rules_.tracked.find(entry.path);
        if (!is_folder(entry.kind)) remove_beneath(entry.path);
        const LayerFolder folder{entry.path, in_whole_folder || entry.kind == EntryKind::replaced_folder};
        if (is_folder(entry.kind) && tracked && tracked->mode == gitlink_mode) {
            survey_.removed.erase(entry.path);
            survey_.submodules.push_back(folder);
        } else if (is_folder(entry.kind) || entry.kind == EntryKind::deleted) {
            if (tracked) survey_.removed.insert(entry.path);
            if (is_folder(entry.kind)) next_.push_back(folder);
        } else {
            survey_.removed.erase(entry.path);
            survey_.written.push_back(entry);
        }
    }

    void report() {
        auto& report = context_.report;
        std::erase_if(generated_,
                      [](const Path& path) { return is_known_cache(path) || path.name().ends_with("_cache"); });
        if (!generated_.empty())
            report.notices.push_back("not on the branch, as installed or generated folders: " + some_of(generated_));
        if (!nested_.empty())
            report.leave_behind(
                "the history of repositories that the task made is not on the branch, only their files: " +
                some_of(nested_));
        if (!unread_.empty())
            report.leave_behind("not on the branch, as too deep, too many or unreadable: " + some_of(unread_));
    }

    const ImportContext& context_;
    const SurveyRules& rules_;
    IgnoreRules ignore_;
    Survey survey_;
    std::vector<LayerFolder> next_;
    std::vector<LayerFile> untracked_;
    Strings generated_;
    Strings nested_;
    Strings unread_;
};

}  // namespace

Result<Survey> survey_layer(const ImportContext& context, const SurveyRules& rules, bool whole) {
    return Surveyor(context, rules).run(whole);
}

}  // namespace berm
