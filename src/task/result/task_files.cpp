#include "task/result/task_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agents/agent_preset.hpp"
#include "base/digest.hpp"
#include "base/task_tree.hpp"
#include "base/tree.hpp"
#include "layers/carried_layer.hpp"
#include "layers/setup_layer.hpp"
#include "layers/source_layer.hpp"
#include "planner/certificates.hpp"
#include "settings/path_presets.hpp"
#include "task/result/agent_edits.hpp"
#include "task/services/folder.hpp"
#include "tiers/collector.hpp"
#include "tiers/kept_files.hpp"

namespace berm {
namespace {

constexpr std::size_t most_outputs_named = 50;
constexpr const char* exclude_file = ".git/info/exclude";

// An agent's settings are made afresh at each start, so that one round cannot steer or unleash the next.
const Globs& agent_settings() {
    static const auto globs = [] {
        auto lines = path_preset("agent_settings");
        append(lines, path_preset("agent_rules"));
        return Globs(lines);
    }();
    return globs;
}

void remove_beneath(const Path& top, const Path& path) {
    const auto opened = open_file(top, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (opened && open_as_owner(*opened, path.parent())) best_effort(remove_tree(top / path));
}

void remove_given_from_home(const Path& home, const std::vector<Path>& given) {
    for (const auto& path : given) remove_beneath(home, path);
    for (const Path folder : {"", ".config"}) {
        for (const auto& name : is_real_folder(home / folder) ? names_in(home / folder) : Strings{}) {
            if (agent_settings().match(folder / name, true)) remove_beneath(home, folder / name);
        }
    }
}

// No root lies inside another.
std::vector<Path> roots_to_keep(std::vector<Path> ignored, const std::vector<Path>& carried) {
    // git lists nothing for a carried folder from which the task only deleted.
    for (const auto& root : carried) {
        if (std::ranges::none_of(ignored, [&](const Path& path) { return root.contains(path); }))
            ignored.push_back(root);
    }
    const std::set<Path> all(ignored.begin(), ignored.end());
    std::vector<Path> roots;
    for (const auto& path : all) {
        auto outer = path.parent();
        while (!outer.empty() && !all.contains(outer)) outer = outer.parent();
        if (outer.empty() && !agent_settings().match(path, true)) roots.push_back(path);
    }
    return roots;
}

// An ignored folder may hold nothing but the files that berm gave the agent.
bool holds_more_than(const std::vector<Path>& carried, const Path& top, const Path& path) {
    if (contains(carried, path)) return false;
    if (!is_real_folder(top / path) ||
        std::ranges::none_of(carried, [&](const Path& one) { return path.contains(one); }))
        return holds_anything(top / path);
    return std::ranges::any_of(names_in(top / path),
                               [&](const std::string& name) { return holds_more_than(carried, top, path / name); });
}

Strings outputs_in_project(const KeptFiles& kept, std::vector<Path> roots, const std::vector<Path>& carried) {
    std::set<Path> installed(carried.begin(), carried.end());
    for (const auto& dependency : find_dependencies(kept.project(), roots)) installed.insert(dependency.path);
    std::erase_if(roots, [&](const Path& root) {
        const auto place = kept.project() / root;
        return std::ranges::any_of(carried, [&](const Path& one) { return one.contains(root); }) ||
               installed.contains(root) || is_in_cache(root) || is_generated(place) ||
               !holds_more_than(carried, kept.project(), root);
    });
    return names_of(roots);
}

Bytes size_of(const Path& folder) {
    Bytes size;
    if (const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY)) {
        walk_tree(*opened, [&](const std::string& /*name*/, const FileStatus& status) {
            if (!S_ISDIR(status.st_mode)) size.count += static_cast<std::uint64_t>(status.st_blocks) * 512;
        });
    }
    return size;
}

std::vector<Path> hidden_beneath(const Globs& hidden, const Path& top, const Path& folder) {
    std::vector<Path> found;
    const auto opened = open_file(top / folder, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (!opened || !open_as_owner(*opened, {})) return found;
    for (const auto& name : names_in(top / folder)) {
        const auto path = folder / name;
        const bool is_inner_folder = is_real_folder(top / path);
        if (hidden.match(path, is_inner_folder)) {
            found.push_back(path);
        } else if (is_inner_folder) {
            append(found, hidden_beneath(hidden, top, path));
        }
    }
    return found;
}

// Without its own rules in .git/info/exclude, the task's next sandbox would put the files that they ignored on the
// branch.
Result<> keep_ignore_rules(const Path& layer, const KeptFiles& kept) {
    constexpr off_t largest = 65536;
    const auto file = open_beneath(TRY(open_file(layer, O_PATH | O_DIRECTORY)), exclude_file, O_RDONLY | O_NONBLOCK);
    const auto status = file ? status_of(*file, "") : std::nullopt;
    if (!status || !S_ISREG(status->st_mode) || status->st_size > largest) return {};
    return write_file(kept.folder / "exclude", TRY(read_all(file->get())));
}

void restore_ignore_rules(const KeptFiles& kept, WorkspacePlan& workspace) {
    const auto rules = contents_of(kept.folder / "exclude");
    if (rules.empty()) return;
    auto seed = std::ranges::find(workspace.seeds, Path(exclude_file), &PlannedFile::path);
    if (seed == workspace.seeds.end()) seed = workspace.seeds.insert(seed, {exclude_file});
    const auto given = seed->content;
    const auto known = split(given, '\n');
    for (const auto line : split(rules, '\n')) {
        if (!contains(known, line)) seed->content.append(line) += '\n';
    }
}

// The times of files lag behind the clock by up to a tick.
constexpr std::chrono::milliseconds tick{11};

void find_former(const Path& top, const Path& folder, const Path& records, std::vector<Path>& found) {
    constexpr std::ptrdiff_t deepest = 3;
    constexpr off_t longest_link = 4096;
    const auto link = top / folder / ".git";
    const auto status = status_of(link).value_or(FileStatus{});
    const Path record = S_ISREG(status.st_mode) && status.st_size < longest_link ? trim(contents_of(link)) : "";
    if (record.parent().name() == "worktrees" && !exists(records / record.name())) return found.push_back(folder);
    if (std::ranges::count(folder.str(), '/') >= deepest) return;
    for (const auto& name : names_in(top / folder)) {
        if (is_real_folder(top / folder / name)) find_former(top, folder / name, records, found);
    }
}

bool was_written_since(const Path& folder, std::chrono::nanoseconds since) {
    bool is_written = false;
    if (const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
        walk_tree(*opened, [&](const std::string& /*name*/, const FileStatus& entry) {
            is_written = is_written || (!S_ISDIR(entry.st_mode) && modified_in_nanoseconds(entry) >= since.count());
        });
    }
    return is_written;
}

// A worktree among a task's kept files is a plain folder in its later sandboxes, so no commit saves what is written
// there. This names those that were written to since `started`, or are among `known`, as the summary spells them.
// `layer` has the project's part of the sandbox that has just ended.
Strings edited_former_worktrees(const KeptFiles& kept, const Path& layer, std::chrono::system_clock::time_point started,
                                const Strings& known) {
    Strings names;
    for (const auto& [top, spelled] : {std::pair{kept.project(), ""}, {kept.home(), "~/"}}) {
        std::vector<Path> found;
        find_former(top, {}, layer / ".git/worktrees", found);
        for (const auto& path : found) {
            auto name = spelled + path.str();
            if (contains(known, name) || was_written_since(top / path, started.time_since_epoch() - tick))
                names.push_back(std::move(name));
        }
    }
    return names;
}

Path conversation_folder(const TaskFolder& folder) {
    return folder.path() / "conversation";
}

Result<> drop_kept_files(Task& task) {
    auto& state = task.record.kept;
    state = {.places = std::move(state.places)};
    return remove_tree(kept_folder(task.folder));
}

}  // namespace

Path kept_folder(const TaskFolder& folder) {
    return folder.path() / "kept";
}

void note_places(TaskRecord& record, const Plan& plan, const Host& host) {
    auto& places = record.kept.places = {};
    for (const auto& share : plan.shares) {
        places.shares.push_back(share.target);
        if (share.required && !share.is_system) places.copies.push_back(share.target);
    }
    // The user may have described an agent of their own.
    auto& given = places.given_in_home;
    if (const auto agent =
            record.agent ? agents::find_agent(host, record.agent->name) : Result<agents::AgentPreset>{}) {
        given.assign(agent->copied.begin(), agent->copied.end());
        if (const auto folder = agent->instructions.parent(); !folder.empty() && folder != ".config")
            given.push_back(folder);
    }
    for (const auto& file : plan.home_files) {
        if (std::ranges::none_of(given, [&](const Path& folder) { return folder.contains(file.path); }))
            given.push_back(file.path);
    }
    for (const auto& [link, target] : plan.links) {
        if (plan.home.contains(link)) given.push_back(link.relative_to(plan.home));
    }
    if (!plan.gateway.rules.rules.empty()) given.emplace_back(nss_folder);
}

Result<> keep_task_files(Task& task, const LeftFiles& left, const Given& given, std::vector<Path> ignored,
                         const Path& home) {
    auto& state = task.record.kept;
    const KeptFiles draft{task.sandbox() / "kept"};
    std::vector<Path> agents_own;
    std::ranges::copy_if(ignored, std::back_inserter(agents_own),
                         [](const Path& path) { return agent_settings().match(path, true).has_value(); });
    if (auto notice = TRY(keep_agent_edits(task.folder, project_layer_of(left), agents_own)))
        task.record.notices.push_back(std::move(*notice));
    auto roots = roots_to_keep(std::move(ignored), given.carried);
    TRY(keep_files(left, roots, state.places.shares, draft));
    std::erase_if(roots, [&](const Path& root) { return !exists(draft.project() / root); });
    remove_given_from_home(draft.home(), state.places.given_in_home);
    const auto earlier_work = state.copies_written;
    TRY(drop_kept_files(task));
    if (roots.empty() && !holds_anything(draft.folder)) return {};

    auto outputs = outputs_in_project(draft, roots, given.carried);
    Strings settings;
    for (const auto& name : names_in(draft.home())) {
        if (!is_in_cache(name) && !name.ends_with("_history") && name != ".npm" && holds_anything(draft.home() / name))
            (name.starts_with('.') ? settings : outputs).push_back("~/" + name);
    }
    for (const auto& target : state.places.copies) {
        if (exists(draft.share(target)))
            state.copies_written.push_back(home.contains(target) ? "~/" + target.relative_to(home).str()
                                                                 : target.str());
    }
    const auto layer = project_layer_of(left);
    if (task.record.sandbox_number > 1)
        append(state.copies_written, edited_former_worktrees(draft, layer, task.record.sandbox_started, earlier_work));
    if (!roots.empty()) TRY(keep_ignore_rules(layer, draft));
    state.size = size_of(draft.folder);
    TRY(write_file(draft.folder / "roots", nul_terminated(roots)));
    TRY(move_tree(draft.folder, kept_folder(task.folder)));

    auto named = state.copies_written;
    append(named, outputs);
    append(named, settings);
    outputs.resize(std::min(outputs.size(), most_outputs_named));
    state.outputs = std::move(outputs);
    if (!named.empty())
        task.record.notices.push_back(fmt::format("not on the branch, but kept for `berm resume` in {}: {}",
                                                  kept_folder(task.folder), some_of(named)));
    return {};
}

Result<> offer_task_files(Task& task, const WorkspaceRequest& request, WorkspacePlan& workspace, const Given& given,
                          const LayerStore& layers) {
    const KeptFiles kept{kept_folder(task.folder)};
    if (!exists(kept.folder)) return {};
    std::vector<Path> source;
    for (const auto& repository : given.repositories)
        append(source, stack_of_source(layers, repository.layer, repository.prefix));
    const auto aside = task.folder.path() / fmt::format("set-aside-{}", task.record.sandbox_number);
    const auto set_aside = [&](const Path& path) -> Result<> {
        if (!exists(kept.project() / path)) return {};
        TRY(move_tree(kept.project() / path, aside / path));
        // An emptied folder would hide a tracked file of its name.
        for (auto folder = path.parent(); !folder.empty() && rmdir((kept.project() / folder).c_str()) == 0;)
            folder = folder.parent();
        return {};
    };
    const auto listed = contents_of(kept.folder / "roots");
    Strings in_the_way;
    for (const Path root : split(listed, '\0')) {
        if (!exists(kept.project() / root)) continue;
        if (!would_shadow({root}, source) && !request.frozen.match(root, is_real_folder(kept.project() / root)))
            continue;
        TRY(set_aside(root));
        in_the_way.push_back(root.str());
    }
    if (!in_the_way.empty())
        task.record.notices.push_back(
            fmt::format("kept files that are now tracked or frozen were moved to {}: {}", aside, some_of(in_the_way)));
    const auto hidden =
        request.hidden.empty() ? std::vector<Path>{} : hidden_beneath(request.hidden, kept.project(), {});
    for (const auto& path : hidden) TRY(set_aside(path));
    if (!hidden.empty())
        task.record.notices.push_back(
            fmt::format("kept files that are now hidden were moved to {}: {}", aside, some_of(names_of(hidden))));
    restore_ignore_rules(kept, workspace);
    workspace.kept = kept.folder;
    return {};
}

Result<> drop_task_files(Task& task) {
    const auto of_services = services::Folder::in(task.folder.path());
    TRY(services::settle(Tiers::built_in(), of_services, services::Volumes::dropped));
    TRY(remove_tree(of_services.volumes()));
    return drop_kept_files(task);
}

Path kept_path(const TaskFolder& folder, const Path& in_home) {
    return conversation_folder(folder) / digest_of({in_home.str()});
}

bool has_conversation(const TaskFolder& folder) {
    return !names_in(conversation_folder(folder)).empty();
}

std::string latest_session(const TaskFolder& folder) {
    constexpr std::string_view ending = ".jsonl";
    constexpr std::size_t uuid_length = 36;
    std::pair<std::int64_t, std::string> latest;
    const auto opened = open_file(conversation_folder(folder), O_RDONLY | O_DIRECTORY);
    if (!opened) return {};
    walk_tree(*opened, [&](const std::string& name, const FileStatus& status) {
        if (!S_ISREG(status.st_mode) || !name.ends_with(ending) || name.size() < uuid_length + ending.size()) return;
        const auto id = name.substr(name.size() - ending.size() - uuid_length, uuid_length);
        // The task chose the name, and the id must not read as an option.
        if (id.front() != '-' && id.find_first_not_of("0123456789abcdef-") == std::string::npos)
            latest = std::max(latest, {modified_in_nanoseconds(status), id});
    });
    return latest.second;
}

Result<> keep_conversation(const Project& project, const Task& task) {
    const auto tier = project.tiers.find(task.record.isolation);
    if (!tier || task.record.kept_in_home.empty() || !make_folders(conversation_folder(task.folder), 0700)) return {};
    std::vector<HomeMove> moves;
    moves.reserve(task.record.kept_in_home.size());
    for (const auto& path : task.record.kept_in_home) moves.push_back({kept_path(task.folder, path), path});
    return (*tier)->take_from_home(task.sandbox(), moves);
}

}  // namespace berm
