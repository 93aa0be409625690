#include "verdict/attempts/cross_tests.hpp"

#include "base/tree.hpp"
#include "verdict/mixed_trees.hpp"
#include "verdict/rooms.hpp"

namespace berm {
namespace {

// What became of one attempt's new tests on another's code, by their full names.
using Fates = std::map<std::string, Fate>;

// Where the runner gives no report, the whole suite counts as one test of this name.
constexpr const char* whole_suite = "";

// Those that the attempt added, or changed so that they show its change, and that surely pass on its own code.
Strings new_tests_in(const Evidence& evidence) {
    std::set<std::string> names(evidence.added.names.begin(), evidence.added.names.end());
    names.insert(evidence.proved.names.begin(), evidence.proved.names.end());
    for (const auto* unsure : {&evidence.flaky, &evidence.known_failing, &evidence.still_failing}) {
        for (const auto& name : unsure->names) names.erase(name);
    }
    return {names.begin(), names.end()};
}

Fates fates_in(const SuiteRuns& runs, const Strings& names) {
    const auto& run = runs.best();
    // Code that hangs or kills the runner has failed the tests that it kept from running.
    const bool broke_off = !run.has_ended_by_itself() || run.report.is_cut_short || !run.has_report();
    Fates fates;
    for (const auto& name : names) fates[name] = broke_off ? Fate::failed : Fate::absent;
    if (fates.contains(whole_suite)) return {{whole_suite, run.status == 0 ? Fate::passed : Fate::failed}};
    for (const auto& [test, fate] : runs.tally().tests()) {
        if (const auto found = fates.find(test.str()); found != fates.end()) found->second = fate;
    }
    return fates;
}

class CrossTester {
public:
    CrossTester(const TaskContext& context, const Gates& gates, const Gates& tests)
        : context_(context),
          scratch_(context.project.store.scratch()),
          trees_(context.repository, tests, scratch_),
          rooms_(context, gates, context.task.record.start) {}

    Result<> try_tests_of(const Contender& author, const std::vector<Contender>& contenders) {
        const auto names = author.tests ? new_tests_in(*author.tests) : Strings{whole_suite};
        const Work work{context_.task.record.start, author.tip};
        if (names.empty() || TRY(trees_.with_old_tests(work, NewFiles::removed)) == author.tip) return {};
        std::map<AttemptRow*, Fates> outcomes;
        for (const auto& other : contenders) {
            if (&other != &author) outcomes[other.row] = TRY(run_on(other, author, names));
        }
        // A test that runs on no other attempt needs its author's own names, and says nothing of behaviour.
        auto portable = names;
        std::erase_if(portable, [&](const std::string& name) {
            return std::ranges::none_of(outcomes, [&](const auto& one) { return has_run(one.second.at(name)); });
        });
        for (const auto& [row, fates] : outcomes) {
            std::size_t failed = 0;
            for (const auto& name : portable) {
                if (const auto fate = fates.at(name); fate != Fate::passed && fate != Fate::flaky) ++failed;
            }
            row->others_tests += portable.size();
            row->others_tests_failed += failed;
            if (failed != 0) ++row->others_failed;
        }
        return {};
    }

private:
    Result<Fates> run_on(const Contender& other, const Contender& author, const Strings& names) {
        const auto usual_time = TRY(rooms_.baseline({author.tip}, Rooms::Recall::any, ""))->best().took;
        const Room room{.commit = TRY(trees_.with_old_code({other.tip, author.tip})),
                        .time_limit = (3 * usual_time) + std::chrono::seconds(30)};
        const auto* runs =
            TRY(rooms_.run(room, fmt::format("running the new tests of {} on {}", author.row->task, other.row->task)));
        // A proved test has already failed twice for a reason.
        const auto may_be_chance = [&](const auto& one) {
            return one.second == Fate::failed && author.tests && !contains(author.tests->proved.names, one.first);
        };
        if (std::ranges::any_of(fates_in(*runs, names), may_be_chance)) TRY(rooms_.repeat(room));
        return fates_in(*runs, names);
    }

    const TaskContext& context_;
    Path scratch_;
    MixedTrees trees_;
    Rooms rooms_;
};

}  // namespace

Result<> run_cross_tests(const Project& project, const TaskRecord& main, const Gates& tests,
                         const std::vector<Contender>& contenders) {
    // The rooms run for a stand-in, so that no task's log has what another attempt's tests did.
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    Task stand_in{TRY(TaskFolder::open(scratch.path())), main};
    TRY(stand_in.folder.mark_running());
    const auto repository = project.checkout_of(main);
    const auto configuration = TRY(configure_again(project, main, main.options));
    const Gates gates(main, configuration.from_files);
    const TaskContext context{project, repository, stand_in, configuration};
    CrossTester tester(context, gates, tests);
    for (const auto& author : contenders) TRY(tester.try_tests_of(author, contenders));
    return {};
}

}  // namespace berm
