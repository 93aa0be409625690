#include "task/clean_room.hpp"

#include <span>

#include "base/console.hpp"
#include "config/path_presets.hpp"
#include "config/planner.hpp"
#include "task/project_file.hpp"
#include "task/setup.hpp"
#include "workspace/frozen.hpp"

namespace berm {
namespace {

constexpr std::size_t most_verifications = 10;

// No build output, whichever option brought it: a build tool might run that in place of the result.
Result<std::vector<Path>> files_for_clean_room(const Options& options, const Path& project) {
    auto paths = TRY(requested_from_project(options.only({"copy"}), project));
    std::erase_if(paths, [&](const Path& path) { return is_folder(project / path); });
    return paths;
}

// They decide the bytes that a frozen file is checked out with.
Result<std::set<Path>> attributes_changed_in(const Git& git, const Work& work) {
    std::set<Path> paths;
    for (const auto& change : TRY(changes_between(git, work.base, work.tip))) {
        if (change.path.name() == ".gitattributes") paths.insert(change.path);
    }
    return paths;
}

Result<Collected> run_in_clean_room(const TaskContext& context, const std::string& command, const Work& work,
                                    const LineHandler& on_line) {
    const auto& options = context.configuration.options;
    const auto& top = context.repository.top;
    WorkspaceRequest workspace{.from = work.tip, .requested = TRY(files_for_clean_room(options, top))};
    workspace.frozen = frozen_by(options, top);
    if (options.has("setup"))
        workspace.set_up = [&](const ObjectId& commit) {
            return ensure_setup(context, work.base, commit, SetupFor::verdict);
        };
    auto kept = options.only({"env", "env-file", "copy", "service", "docker"});
    // An env file may hold the real value of a key that tasks only get a placeholder for.
    for (const auto& secret : options.all("secret"))
        kept.add("env", {std::string(cut(secret, '@').first) + "=berm-placeholder"});
    return run_aside(
        context,
        {.purpose = Purpose::verify, .command = command, .options = kept, .workspace = workspace, .on_line = on_line});
}

}  // namespace

Result<Verification> verify_work(const TaskContext& context, const Gates& gates, const Trial& trial) {
    const auto& work = trial.work;
    const auto& on_line = trial.on_line;
    const auto& repository = context.repository;
    const auto& command = gates.verify_command().value();
    const auto scratch = context.project.store.scratch();
    const Work judged{trial.frozen_as_in.value_or(work.base), work.tip};
    auto frozen = TRY(gates.all_frozen_in(repository, judged, scratch));
    if (gates.freezes_anything()) frozen.merge(TRY(attributes_changed_in(repository.git, judged)));
    const auto clean = TRY(with_paths_put_back(repository, judged, frozen, scratch));

    const auto began = time_now();
    const auto ran = run_in_clean_room(context, command, {work.base, clean}, on_line);
    if (!ran && ran.error().code != setup_failed) return Failure(ran.error());
    Verification found{work.tip, TRY(tree_of(repository.git, work.tip)), gates.digest()};
    if (ran) {
        found.status = ran->status;
        found.explanation =
            fmt::format("{} after {}", describe_outcome(command, ran->status), describe(time_now() - began));
        if (!found.passed()) found.output = ran->output;
        for (const auto& notice : ran->summary) {
            found.output += "berm: " + inert(notice) + "\n";
            if (on_line) on_line("berm: " + inert(notice));
        }
    } else {
        found.status = exit_status::berm_failed;
        std::tie(found.explanation, found.output) = cut(ran.error().message, '\n');
        for (const auto line : on_line ? split(found.output, '\n') : std::vector<std::string_view>{})
            on_line(inert(line));
    }
    if (!frozen.empty()) found.explanation += ", with the start's own " + some_of(names_of(frozen));

    auto& task = context.task;
    auto& all = task.record.verifications;
    std::erase_if(all, [&](const Verification& old) { return old.tree == found.tree && old.gates == found.gates; });
    // The oldest failure goes first, so that a long loop does not crowd out its last green step.
    const auto oldest = std::ranges::find_if_not(all, &Verification::passed);
    if (all.size() >= most_verifications) all.erase(oldest != all.end() ? oldest : all.begin());
    all.push_back(found);
    TRY(task.save());
    task.folder.log(EventKind::verify, fmt::format("{}: {}", work.tip.brief(), found.explanation),
                    found.passed() ? Decision::allow : Decision::deny);
    return found;
}

Result<Verification> verify_held(const Project& project, Task& task, const Trial& trial) {
    const auto repository = project.checkout_of(task.record);
    const auto configuration = TRY(configure(project, repository, task.record.options));
    const Gates gates(task.record, configuration.from_files);
    if (!gates.verify_command())
        return fail("no verify command is set. Give one with --verify, or as `verify` in {}", project_file_name);
    TRY(task.folder.mark_running());
    for (const auto& notice : configuration.notices) {
        if (!contains(task.record.notices, notice)) say(notice);
    }
    const auto known = task.record.notices.size();
    auto found = verify_work({project, repository, task, configuration}, gates, trial);
    for (const auto& notice : std::span(task.record.notices).subspan(known)) say(notice);
    project.store.prune_layers(LayerStore::Prune::superseded);
    return found;
}

void say_end_of(const Verification& verification) {
    constexpr std::size_t lines_shown = 25;
    const auto lines = split(verification.output, '\n');
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown)))
        say(line.starts_with("berm: ") ? std::string(cut(line, ' ').second) : fmt::format("  {}", line));
}

}  // namespace berm
