#include "verdict/judge.hpp"

#include "verdict/diagnosis.hpp"

namespace berm {
namespace {

constexpr std::string_view running_start = "running the start's tests on the start, to compare";

bool has_any_identifier(std::string_view text, const std::set<std::string_view>& names) {
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    for (const auto* at = text.begin(); at != text.end();) {
        const auto* begin = std::find_if(at, text.end(), is_in_name);
        at = std::find_if_not(begin, text.end(), is_in_name);
        if (begin != at && names.contains({begin, at})) return true;
    }
    return false;
}

// Of the files that `room.tip` has in another form than `room.base`, those with a test that ran. The verify command may
// well pass over some of a project's tests, and a report does not always name files.
Result<Strings> files_heard_from(const Git& git, const Work& room, const Tally& tally) {
    std::set<std::string_view> suites;
    std::set<std::string_view> names;
    for (const auto& [test, fate] : tally.tests()) {
        if (!has_run(fate)) continue;
        suites.insert(test.suite);
        // A suite that is named after its file speaks for no other.
        if (!test.suite.ends_with(".py") && !test.suite.ends_with("js") && !test.suite.ends_with(".ts"))
            names.insert(test.short_name());
    }
    constexpr std::size_t most_files_searched = 200;
    Strings heard;
    std::size_t searched = 0;
    for (const auto& file : TRY(changes_between(git, room.base, room.tip))) {
        if (file.kind != 'M' || file.mode == gitlink_mode || ++searched > most_files_searched) continue;
        const auto name = file.path.name();
        // CTest names a test after its program.
        if (suites.contains(file.path.str()) || names.contains(cut(name, '.').first) ||
            (!names.empty() && has_any_identifier(TRY(git.run({"cat-file", "blob", file.object})), names)))
            heard.push_back(file.path.str());
    }
    return heard;
}

class Judge {
public:
    Judge(const TaskContext& context, const Gates& gates, Rooms& rooms, const Work& work)
        : context_(context),
          gates_(gates),
          rooms_(rooms),
          work_(work),
          trees_(context.repository, gates, context.project.store.scratch()) {}

    Result<Judgement> run(Rooms::Recall recall, const LineHandler& on_line) {
        const auto& git = context_.repository.git;
        const bool is_start = TRY(tree_of(git, work_.base)) == TRY(tree_of(git, work_.tip));
        own_ = TRY(is_start ? rooms_.baseline({work_.tip}, recall, "", on_line) : rooms_.run({work_.tip}, "", on_line));
        if (is_start) baseline_ = own_;
        TRY(judge_own_tests());
        if (!is_refuted() && !is_start) TRY(judge_old_tests());
        if (!is_refuted() && !gates_.held_out().empty()) TRY(judge_held_out());
        if (!is_refuted() && old_tests_ != nullptr && own_->best().has_report()) TRY(seek_proof());
        // A room that had no time to run has shown nothing.
        if (!is_refuted() && rooms_.is_out_of_time()) refute("the time ran out before it was compared with the start");
        if (own_->is_green() && !is_start) TRY(rooms_.keep_as_baseline({work_.tip}));

        found_.own = &own_->best();
        found_.telling = tells_of_old_tests_ && !is_refuted() ? &old_tests_->best() : found_.own;
        if (is_refuted())
            std::erase_if(found_.objections, [](const auto& one) { return one.fault != Fault::unverified; });
        if (own_->best().has_report()) {
            found_.tests = compared_.evidence;
            found_.tests->runners = own_->best().report.runners;
            if (!found_.has(Fault::changed_test)) found_.tests->changed = {};
        }
        const auto& shown = compared_.evidence;
        const bool mends_command = baseline_ != nullptr && baseline_->best().status != 0 && own_->best().status == 0 &&
                                   baseline_->best().has_ended_by_itself() && shown.flaky.empty();
        found_.is_proved = !shown.proved.empty() || !shown.fixed.empty() || mends_command ||
                           (found_.held_out && found_.held_out->proves_change);
        return found_;
    }

private:
    [[nodiscard]] bool is_refuted() const { return found_.has(Fault::unverified); }
    void refute(std::string reason) { found_.objections.push_back({Fault::unverified, std::move(reason)}); }

    void compare() {
        const Tally nothing;
        const auto tally_of = [](const SuiteRuns* runs) { return runs != nullptr ? &runs->tally() : nullptr; };
        compared_ =
            compare_tests({baseline_ != nullptr ? baseline_->tally() : nothing, own_->tally(), tally_of(old_tests_),
                           tally_of(old_code_), old_code_ != nullptr && ran_whole(*old_code_)},
                          gates_.known_failing());
    }

    static bool ran_whole(const SuiteRuns& runs) {
        const auto& run = runs.best();
        return run.has_report() && !run.report.is_cut_short && run.has_ended_by_itself() &&
               !runs.tally().has(Fate::unloadable) && (run.status == 0 || runs.tally().has_failures());
    }

    Result<> judge_own_tests() {
        if (const auto& run = own_->best(); !run.has_report() && run.status != 0) {
            refute(run.report.problem);
            return {};
        }
        if (baseline_ == nullptr) TRY(compare_with_baseline());
        compare();
        while (compared_.may_be_chance && !own_->best().report.is_cut_short && TRY(rooms_.repeat({work_.tip})))
            compare();

        const auto& run = own_->best();
        const auto& before = baseline_->best();
        const auto& evidence = compared_.evidence;
        if (!run.report.problem.empty() || !before.report.problem.empty()) {
            refute(run.report.problem.empty() ? "at the start, " + before.report.problem : run.report.problem);
        } else if (!run.has_ended_by_itself()) {
            refute("");
        } else if (!run.has_report() && baseline_->tally().ran_any()) {
            refute("no test report came, though " + describe(evidence.missing, "ran at the start", "ran at the start"));
        } else if (!compared_.failing.empty()) {
            refute(describe(compared_.failing, "newly fails", "newly fail"));
        } else if (run.report.is_cut_short && !(before.report.is_cut_short && before.status == 0 && run.status == 0)) {
            refute("the run ended before its last test" +
                   (evidence.missing.empty() ? "" : ", and " + describe_missing()));
        } else if (!evidence.missing.empty() && !TRY(are_missing_on_purpose())) {
            refute(describe_missing());
        } else if (run.status != 0) {
            judge_exit_status();
        } else if (!evidence.still_failing.empty() && before.status != 0) {
            object_to_old_failures();
        }
        return {};
    }

    Result<> compare_with_baseline() {
        baseline_ = TRY(rooms_.baseline({work_.base}, Rooms::Recall::any, running_start));
        compare();
        // Toolchains and the checkout's dependencies may have changed since an earlier task ran the start.
        const auto& evidence = compared_.evidence;
        if (baseline_->began() < context_.task.record.created && (evidence.failed != 0 || !evidence.missing.empty()))
            baseline_ = TRY(rooms_.baseline({work_.base}, Rooms::Recall::never, running_start));
        return {};
    }

    [[nodiscard]] std::string describe_missing() const {
        return describe(compared_.evidence.missing, "of the start did not run", "of the start did not run");
    }

    // Whether the work edits what holds the missing tests. If not, its code keeps them from running.
    [[nodiscard]] Result<bool> are_missing_on_purpose() const {
        if (!own_->tally().ran_any()) return false;
        const auto& repository = context_.repository;
        if (!TRY(gates_.test_paths_in(repository, work_, context_.project.store.scratch())).empty()) return true;
        const auto patch = TRY(repository.git.run({"diff-tree", "-r", "-p", "--no-ext-diff", "--no-textconv",
                                                   "--unified=10", work_.base.str(), work_.tip.str()}));
        constexpr std::size_t most_sought = 200;
        const auto& missing = compared_.missing;
        if (missing.size() > most_sought) return false;
        std::string removed;
        for (const auto line : split(patch, '\n')) {
            if (line.starts_with('-') && !line.starts_with("--- ")) removed.append(line) += '\n';
        }
        std::set<std::string> untouched;
        for (const auto& file : TRY(files_of(repository.git, work_.base))) untouched.insert(file.path.str());
        for (const auto& file : TRY(changes_between(repository.git, work_.base, work_.tip)))
            untouched.erase(file.path.str());
        return std::ranges::all_of(missing, [&](const TestId& test) {
            const bool is_one_case = test.name.ends_with(']');
            // An untouched file loses a test only if it makes its tests from a list that lost an entry.
            const auto& edited = untouched.contains(test.suite) ? removed : patch;
            return is_one_case || mentions(edited, test.short_name());
        });
    }

    // The command failed, and no test newly fails.
    void judge_exit_status() {
        const auto& evidence = compared_.evidence;
        const bool has_failures = std::ranges::any_of(own_->best().report.tests, [](const TestResult& test) {
            return test.outcome == TestOutcome::failed || test.outcome == TestOutcome::unloadable;
        });
        if (!has_failures)
            return refute(own_->tally().ran_any() ? "no test failed, so something else did" : "no test ran");
        if (!own_->tally().ran_any()) return refute("no test could be loaded");
        if (!evidence.still_failing.empty()) object_to_old_failures();
        if (may_stop_at_tests(gates_.verify_command().value()))
            found_.objections.push_back(
                {Fault::already_failing, "a failing test may have kept what follows `&&` from running"});
    }

    void object_to_old_failures() {
        const bool is_start = baseline_ == own_;
        const auto& tests = compared_.evidence.still_failing;
        found_.objections.push_back(
            {Fault::already_failing, is_start ? describe(tests, "fails", "fail")
                                              : describe(tests, "failed at the start too", "failed at the start too")});
    }

    Result<> judge_old_tests() {
        Room room{TRY(trees_.with_old_tests(work_, NewFiles::removed))};
        if (room.commit != work_.tip) {
            TRY(run_old_tests(room));
            found_.rerun_files =
                TRY(files_heard_from(context_.repository.git, {work_.tip, room.commit}, old_tests_->tally()));
        }

        const auto& changed = compared_.evidence.changed;
        std::string reason;
        if (!changed.empty()) {
            reason = describe(changed, "of the start no longer passes or runs as it was written",
                              "of the start no longer pass or run as they were written");
        }
        if (old_tests_ != nullptr && fails_beyond_its_tests(*old_tests_)) {
            const auto& run = old_tests_->best();
            reason = "with the start's tests, " +
                     (run.setup_failure.empty() ? describe_outcome(gates_.verify_command().value(), run.status)
                                                : run.setup_failure) +
                     (reason.empty() ? "" : ", and " + reason);
        }
        if (!reason.empty()) found_.objections.push_back({Fault::changed_test, reason});
        tells_of_old_tests_ = !reason.empty() && old_tests_ != nullptr && !old_tests_->is_green();
        if (old_tests_ != nullptr && !tells_of_old_tests_) under_held_out_ = {room.commit, old_tests_};
        return {};
    }

    Result<> run_old_tests(Room& room) {
        constexpr std::string_view purpose = "running the start's tests on the result";
        const auto& git = context_.repository.git;
        if (TRY(tree_of(git, room.commit)) == TRY(tree_of(git, work_.base))) {
            old_tests_ = baseline_;
            compare();
            return {};
        }
        old_tests_ = TRY(rooms_.run(room, purpose));
        if (baseline_->tally().ran_any() && !old_tests_->tally().ran_any()) {
            const Room emptied{TRY(trees_.with_old_tests(work_, NewFiles::emptied))};
            if (const auto* runs = TRY(rooms_.run(emptied, "")); runs->tally().ran_any())
                std::tie(room, old_tests_) = std::tie(emptied, runs);
        }
        compare();
        while (!compared_.evidence.broken.empty() && old_tests_->tally().has(Fate::failed) && TRY(rooms_.repeat(room)))
            compare();
        return {};
    }

    // The start's tests may well leave new code uncovered.
    [[nodiscard]] static bool fails_beyond_its_tests(const SuiteRuns& runs) {
        const auto& run = runs.best();
        if (!run.has_ended_by_itself() || !run.report.problem.empty()) return true;
        return run.status != 0 && !runs.tally().has_failures() && !runs.tally().has(Fate::flaky) &&
               !fails_on_coverage(run);
    }

    Result<> seek_proof() {
        // A test of a hang hangs on the old code.
        const Room room{.commit = TRY(trees_.with_old_code(work_)),
                        .time_limit = (3 * own_->best().took) + std::chrono::seconds(30)};
        old_code_ = TRY(rooms_.run(room, "running the result's tests on the start's code"));
        compare();
        if (!compared_.evidence.proved.empty() && TRY(rooms_.repeat(room))) compare();
        return {};
    }

    // The held-out tests run with the start's runner settings where the result passes with those.
    Result<> judge_held_out() {
        const auto [commit, without] = under_held_out_.value_or(std::pair{work_.tip, own_});
        const Room room{TRY(trees_.with_held_out({work_.base, commit})), commit};
        const auto* with = TRY(rooms_.run(room, "running the held-out tests"));
        const Room start_room{TRY(trees_.with_held_out({work_.base, work_.base})), work_.base};
        const auto* start_with =
            with->best().has_report() ? TRY(rooms_.baseline(start_room, Rooms::Recall::any, "")) : with;
        auto& evidence = found_.held_out.emplace();
        do {
            evidence = compare_held_out({baseline_->tally(), start_with->tally()}, {without->tally(), with->tally()},
                                        gates_.known_failing());
        } while (!evidence.failed.empty() && baseline_ != own_ && TRY(rooms_.repeat(room)));

        // Nothing here may quote that room: its code can read the tests, and choose its words and its exit status.
        const auto& run = with->best();
        if (!evidence.failed.empty()) {
            refute(count_of(evidence.failed.count, "held-out test") + " failed");
        } else if (fails_beyond_its_tests(*with) || (run.report.is_cut_short && !without->best().report.is_cut_short)) {
            refute("the held-out tests failed");
        } else if (without->best().has_report() && evidence.passed == 0) {
            refute("no held-out test ran. The verify command must find them by itself");
        }
        if (is_refuted()) evidence.output = run.output;
        return {};
    }

    const TaskContext& context_;
    const Gates& gates_;
    Rooms& rooms_;
    const Work& work_;
    MixedTrees trees_;
    const SuiteRuns* own_ = nullptr;
    const SuiteRuns* baseline_ = nullptr;
    const SuiteRuns* old_tests_ = nullptr;
    const SuiteRuns* old_code_ = nullptr;
    std::optional<std::pair<ObjectId, const SuiteRuns*>> under_held_out_;
    bool tells_of_old_tests_ = false;
    Comparison compared_;
    Judgement found_;
};

}  // namespace

Result<Judgement> judge_work(const TaskContext& context, const Gates& gates, Rooms& rooms, const Work& work,
                             Rooms::Recall recall, const LineHandler& on_line) {
    return Judge(context, gates, rooms, work).run(recall, on_line);
}

}  // namespace berm
