#include "cli/attempts/lineup.hpp"

#include "agents/agent_preset.hpp"
#include "commands/attempt_words.hpp"
#include "planner/planner.hpp"
#include "task/launch/launch.hpp"
#include "task/result/outcome.hpp"
#include "task/result/removal.hpp"
#include "task/result/task_files.hpp"
#include "task/store/project_file.hpp"
#include "task/store/spending.hpp"
#include "verdict/attempts/choice.hpp"

namespace berm::cli {
namespace {

// Each green attempt runs the tests of each other one, so the work grows with the square.
constexpr std::size_t most_attempts = 16;
// An agent and a build need about this much. Attempts take turns before they get less.
constexpr Bytes least_share = gibibytes(2);

Result<Arguments> with_variant(const Host& host, Arguments arguments, std::string_view text) {
    const auto own = TRY(parse_attempt(text));
    if (!own.tasks.empty()) TRY(agents::find_agent(host, own.tasks.front()));
    arguments.sandbox = arguments.sandbox.followed_by(own.sandbox);
    if (!own.tasks.empty()) arguments.tasks = own.tasks;
    if (!own.tasks.empty() || !own.command.empty()) arguments.command = own.command;
    return arguments;
}

Bytes available_memory() {
    const auto lines = contents_of("/proc/meminfo");
    const auto kibibytes = parse_unsigned(cut(field_of(lines, "MemAvailable"), ' ').first);
    return kibibytes ? Bytes{*kibibytes * 1024} : usual_memory();
}

// The limit of each attempt, where the usual one would let them take more than the machine has.
Result<std::optional<Bytes>> share_of_memory(const Project& project, const Settings& settings, std::size_t count) {
    if (settings.memory || TRY(project.tiers.pick(settings, project.host.data))->usual_size()) return std::nullopt;
    // An eighth is left for berm, and for what other programs take before the attempts start.
    const auto even = available_memory().count / 8 * 7 / count;
    const auto share = std::max(Bytes{even - (even % mebibytes(256).count)}, least_share);
    return share < usual_memory() ? std::optional(share) : std::nullopt;
}

// The one place where an attempt's task is made.
Result<Task> make_attempt(const Project& project, const Task& main, const Arguments& arguments, std::size_t number,
                          const std::string& prompt) {
    const auto configuration =
        TRY(configure(project, project.repository, arguments.sandbox.followed_by(arguments.options)));
    const auto& settings = configuration.settings;
    LaunchRequest request{arguments.sandbox, arguments.command};
    if (const auto agent = arguments.command.empty() && !arguments.task() ? settings.agent : arguments.task()) {
        request.agent = {*agent, prompt, arguments.command};
    } else if (arguments.command.empty()) {
        return fail("attempt {} has nothing to run. Name an agent in its --attempt-with", number);
    }
    auto task =
        TRY(begin_task(project, {TRY(name_of_attempt(main.name(), number)), settings.from}, configuration, request));
    auto& record = task.record;
    // The user may have edited the checkout since the main task began.
    record.start = main.record.start;
    // Tasks are listed from the newest, and a command that names none looks at the first.
    record.created = main.record.created - Duration(number);
    record.loop = main.record.loop;
    record.loop.value().command = request.agent ? Strings{} : request.command;
    record.loop->is_under_way = false;
    return task;
}

Result<> enrol(const Project& project, const Task& main, const Task& attempt, std::size_t number) {
    TRY(set_ref(project.repository.git, attempt.name().pin_prefix() + "start", attempt.record.start));
    TRY(attempt.save());
    TRY(share_caps(main.folder, attempt.folder));
    TRY(save_membership(attempt.folder, {main.name().str(), number}));
    return save_attempts(main.folder, {number});
}

Result<> give_options(const Project& project, Task& task, const Resumption& wanted) {
    auto& record = task.record;
    record.options = record.options.followed_by(wanted.options);
    TRY(check_settings(project, task, record.options));
    append(record.loop.value().accepted, wanted.accepted);
    record.notices.clear();
    return {};
}

}  // namespace

Result<Lineup> line_up(const Project& project, const Arguments& typed) {
    const auto settings =
        TRY(configure(project, project.repository, typed.sandbox.followed_by(typed.options))).settings;
    // Those on the command line stand in place of a file's.
    const auto variants =
        typed.options.has(setting::attempt_with) ? typed.options.all(setting::attempt_with) : settings.attempt_with;
    const bool counts_variants = typed.options.has(setting::attempt_with) && !typed.options.has(setting::attempts);
    const std::size_t count =
        settings.attempts && !counts_variants ? *settings.attempts : std::max<std::size_t>(variants.size(), 1);
    if (count > most_attempts) return fail("--attempts: {} are too many. Give up to {}", count, most_attempts);
    if (count < variants.size() && typed.options.has(setting::attempt_with))
        return fail("--attempts {} leaves an --attempt-with unused. Give {} or more", count, variants.size());
    if (settings.name && count > 1) TRY(name_of_attempt(*settings.name, count));

    Lineup lineup(count, typed);
    const auto share = count > 1 ? TRY(share_of_memory(project, settings, count)) : std::nullopt;
    for (std::size_t at = 0; at < count; ++at) {
        if (share) lineup[at].sandbox.add(setting::memory, {fmt::format("{}M", share->count / mebibytes(1).count)});
        if (variants.empty()) continue;
        const auto& text = variants[at % variants.size()];
        auto own = with_variant(project.host, lineup[at], text);
        if (!own) return fail("--attempt-with {}: {}", shell_words({text}), own.error().message);
        lineup[at] = std::move(*own);
    }
    return lineup;
}

Result<> make_attempts(const Project& project, const Task& main, const Lineup& lineup, const std::string& prompt) {
    std::vector<Task> made;
    const auto make_all = [&]() -> Result<> {
        for (const auto& arguments : lineup) {
            made.push_back(TRY(make_attempt(project, main, arguments, made.size() + 1, prompt)));
            TRY(enrol(project, main, made.back(), made.size()));
        }
        return {};
    };
    auto outcome = make_all();
    if (outcome) return {};
    best_effort(remove_task(project, main));
    best_effort(remove_tasks(project, made));
    return outcome;
}

Result<std::size_t> attempts_at_once(const Project& project, const Settings& settings) {
    // Two sandboxes cannot serve on one port of the host.
    if (!settings.publish.empty()) return 1;
    const auto usual = TRY(project.tiers.pick(settings, project.host.data))->usual_size();
    const auto each = TRY(plan_limits(settings, project.host.data, usual)).memory;
    return std::max<std::size_t>(available_memory().count / each.count, 1);
}

Result<bool> resume_attempts(const Project& project, Task& main, const Resumption& wanted) {
    if (!TRY(read_attempts(main.folder.path()))) return false;
    TRY(hold_settled(project, main));
    if (TRY(own_work_of(project, main))) return false;
    const bool has_choice = TRY(read_attempts(main.folder.path())).value().chosen.has_value();
    auto attempts = TRY(attempts_of(main));
    const auto is_green = [](const Attempt& one) { return one.task.record.loop.value().is_finished(); };
    const bool are_all_green = std::ranges::all_of(attempts, is_green);
    const auto& loop = main.record.loop.value();
    if (wanted.is_for_result || (wanted.prompt && (are_all_green || loop.is_finished()))) {
        if (has_choice) return false;
        return fail("no attempt of {0} is chosen yet. `berm compare {0}` takes the best, and then this works on it",
                    main.name());
    }
    if (has_choice && are_all_green && !loop.is_under_way) return false;
    if (wanted.options.has(setting::with)) return fail("a loop works on one repository. Leave --with out");

    TRY(give_options(project, main, wanted));
    for (auto& attempt : attempts) {
        TRY(hold_settled(project, attempt.task));
        TRY(give_options(project, attempt.task, wanted));
    }
    // Nothing is saved until the options suit every attempt.
    for (auto& attempt : attempts) {
        auto& its_loop = attempt.task.record.loop.value();
        if (wanted.prompt && !is_green(attempt)) its_loop.steps[its_loop.steps_done] += "\n\n" + *wanted.prompt;
        if (wanted.is_fresh) TRY(drop_task_files(attempt.task));
        TRY(attempt.task.save());
    }
    TRY(main.save());
    return true;
}

}  // namespace berm::cli
