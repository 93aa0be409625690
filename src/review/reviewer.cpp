#include "review/reviewer.hpp"

#include "base/tree.hpp"
#include "boundary/helper/helper.hpp"
#include "git/diff.hpp"
#include "protocol/review_messages.hpp"
#include "review/inert_page.hpp"

namespace berm::review {
namespace {

using namespace protocol;

// The helper gives up on a change by itself well before this.
constexpr Duration patience = std::chrono::minutes(10);

// One request, and the answers to the helper's questions meanwhile.
class Session {
public:
    // `empty` is a folder with nothing in it. As git's work tree it has no attributes, so none can hide a change.
    Session(Helper<ReviewLink> helper, std::vector<Repository> repositories, Path empty)
        : helper_(std::move(helper)), repositories_(std::move(repositories)), empty_(std::move(empty)) {}

    template <class Answer>
    Result<Answer> ask(const ToReview& request) {
        TRY(helper_.send(request));
        while (true) {
            auto message = TRY(helper_.receive());
            if (auto* answer = std::get_if<Answer>(&message)) return std::move(*answer);
            if (const auto* question = std::get_if<AskGit>(&message)) {
                const auto* scan = std::get_if<ScanFolder>(&request);
                TRY(scan != nullptr ? list_ignored(scan->folder) : run_git(*question));
                TRY(helper_.send(Done{}));
            } else if (const auto* submodule = std::get_if<OpenSubmodule>(&message)) {
                TRY(helper_.send(Answered{TRY(open(*submodule))}));
            } else {
                return helper_.broken("it answered out of turn");
            }
        }
    }

private:
    [[nodiscard]] Result<> check_names(std::uint32_t repository, const Strings& objects) const {
        const auto is_id = [](const std::string& name) { return name.empty() || is_object_id(name); };
        if (repository < repositories_.size() && std::ranges::all_of(objects, is_id)) return {};
        return helper_.broken("it asked for what is no git object");
    }

    Result<> relay(const Git& git, const Strings& arguments, std::string_view input) const {
        Result<> sent;
        const auto pass_on = [&](std::string_view piece) {
            sent = sent ? helper_.send(Content{std::string(piece)}) : sent;
        };
        TRY(output_of(TRY(git.start(arguments, input)).finish(pass_on), arguments.front()));
        return sent;
    }

    Result<> run_git(const AskGit& question) const {
        using About = AskGit::About;
        const auto& [about, repository, ids] = question;
        TRY(check_names(repository, ids));
        const auto git = repositories_[repository].git.with_work_tree(empty_).with_index(empty_ / "none");
        const auto lines = ids.empty() ? "" : join(ids, "\n") + "\n";
        Strings diff{"diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"};
        append(diff, about == About::tree_changes && ids.size() == 2 ? ids : Strings{"--stdin", "--root", "-c"});
        if (about == About::tree_changes || about == About::commit_changes) return relay(git, diff, lines);
        if (about == About::object_sizes)
            return relay(git, {"cat-file", "--batch-check=%(objectsize)", "--buffer"}, lines);
        if (about == About::objects) return relay(git, {"cat-file", "--batch=%(objecttype)", "--buffer"}, lines);
        if (about != About::commits || ids.size() != 2) return helper_.broken("it asked out of turn");
        return relay(git,
                     {"rev-list", "--topo-order", "--reverse", fmt::format("-{}", most_commits_reviewed + 1), ids[1],
                      "^" + ids[0]},
                     "");
    }

    // The helper asks only once it has found nothing in the folder that would lead git astray.
    Result<> list_ignored(const Path& folder) const {
        const auto repository = Repository::at(folder);
        if (repository)
            best_effort(relay(repository->git,
                              {"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"}, ""));
        return {};
    }

    Result<bool> open(const OpenSubmodule& wanted) {
        TRY(check_names(wanted.repository, wanted.commits));
        const auto& outer = repositories_[wanted.repository];
        // `related` takes only a path with no link and no ".." in it.
        auto submodule = outer.related(outer.top / wanted.path);
        for (const auto& commit : wanted.commits) {
            if (!submodule || !outer.top.contains(submodule->top) || !TRY(find_commit(submodule->git, commit)))
                return false;
        }
        if (submodule) repositories_.push_back(std::move(*submodule));
        return submodule.has_value();
    }

    Helper<ReviewLink> helper_;
    std::vector<Repository> repositories_;
    Path empty_;
};

Result<Helper<ReviewLink>> start_reviewer() {
    return Helper<ReviewLink>::start("berm-review", patience);
}

template <class Answer>
Result<Answer> ask_about(const Repository& repository, const Path& scratch, const ToReview& request) {
    auto helper = TRY(start_reviewer());
    const auto empty = TRY(ScratchFolder::make_in(scratch));
    return Session(std::move(helper), {repository}, empty.path()).ask<Answer>(request);
}

// A finding's kind is printed unescaped and typed after --accept, so it must be a plain word.
Result<> check_findings(const Findings& findings) {
    const auto is_sound = [](const Finding& finding) {
        return finding.severity <= Severity::note &&
               finding.kind.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos;
    };
    return std::ranges::all_of(findings, is_sound) ? Result<>{}
                                                   : fail("berm-review failed: it gave a malformed finding");
}

}  // namespace

Result<Findings> findings_in(const Repository& repository, const Work& work, const Path& scratch,
                             const ChangeRules& rules) {
    if (work.base == work.tip) return Findings{};
    auto findings =
        TRY(ask_about<FindingList>(repository, scratch, ReviewChange{work.base.str(), work.tip.str(), rules})).findings;
    TRY(check_findings(findings));
    return findings;
}

Result<std::vector<Path>> find_changed_test_settings(const Repository& repository, const Work& work,
                                                     const Path& scratch) {
    return TRY(ask_about<PathList>(repository, scratch, FindChangedTestSettings{work.base.str(), work.tip.str()}))
        .paths;
}

Result<bool> find_kept_line(const Repository& repository, const Strings& versions, const Path& scratch) {
    return TRY(ask_about<Answered>(repository, scratch, FindKeptLine{versions})).yes;
}

Result<Scan> scan_folder(const Path& folder) {
    const auto path = TRY(real_path(folder));
    if (!is_folder(path)) return fail("{} is not a folder. Give the folder that holds it", folder);
    auto scan = TRY(Session(TRY(start_reviewer()), {}, {}).ask<Scan>(ScanFolder{path}));
    TRY(check_findings(scan.findings));
    return scan;
}

Result<std::string> render_page(const PageFacts& facts, const EventSource& list_events, const Repository& repository,
                                const Work& work, const Path& scratch) {
    const auto helper = TRY(start_reviewer());
    auto sent = helper.send(facts);
    TRY(list_events([&](const Event& event) { sent = sent ? helper.send(event) : sent; }));
    TRY(write_patch(repository, work, scratch, [&](std::string_view line) {
        // A line can be as long as a file, and a frame cannot.
        for (; line.size() > largest_frame && sent; line.remove_prefix(largest_frame))
            sent = helper.send(Content{std::string(line.substr(0, largest_frame))});
        sent = sent ? helper.send(Content{std::string(line) + '\n'}) : sent;
    }));
    TRY(sent);
    auto page = TRY(helper.ask<Content>(Done{})).bytes;
    if (!is_inert_page(page)) return helper.broken("its page lacks the policy that keeps it inert");
    return page;
}

}  // namespace berm::review
