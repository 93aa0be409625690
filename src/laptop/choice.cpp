#include "laptop/choice.hpp"

#include "base/files.hpp"
#include "commands/options.hpp"
#include "git/repository.hpp"
#include "laptop/access/news.hpp"
#include "laptop/git/note.hpp"
#include "settings/settings_file.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

using Choice = std::optional<std::string>;

Choice unless_none(const Choice& named) {
    return named && lower_case(*named) != "none" ? named : std::nullopt;
}

Result<Choice> configured_rig(const Host& host) {
    const auto path = host.settings / "config.toml";
    const auto text = TRY(read_settings_file(path));
    if (!text) return std::nullopt;
    const auto values = TRY(parse_settings(*text, host.abbreviated(path), Author::user));
    const auto* last = last_where(values, [](const SettingValue& given) { return given.is(setting::on); });
    return last != nullptr ? Choice(last->value) : std::nullopt;
}

// The rigs that had the named task of this project at the latest call, or else any task of it. `takes_idle` is
// for a laptop that has no other place for the command.
Strings rigs_with(const Host& host, const Arguments& arguments, bool takes_idle) {
    const auto directory = real_path(arguments.options.last(cli::repo_option).value_or("."));
    const auto repository = directory ? Repository::around(*directory) : Failure(directory.error());
    Strings with_any;
    Strings with_named;
    for (const auto& note : repository ? Note::all_on(host, *repository) : std::vector<Note>{}) {
        if (takes_idle || !note.tasks.empty()) with_any.push_back(note.rig);
        if (arguments.task() && contains(note.tasks, arguments.tasks.front())) with_named.push_back(note.rig);
    }
    return with_named.empty() ? with_any : with_named;
}

}  // namespace

Result<Choice> choose_rig(const Command& command, const Arguments& arguments,
                          const std::function<Strings()>& tasks_here) {
    if (arguments.options.has(setting::on)) return unless_none(arguments.options.last(setting::on));
    const auto host = TRY(Host::find());
    auto configured = configured_rig(host);
    // A broken file must not keep the user from their local tasks. A start reads the file again, and refuses.
    if (!configured && !tasks_here) return configured;
    auto usual = unless_none(configured.value_or(std::nullopt));
    // berm's hints for a question name no machine either.
    const std::string_view name = command.name;
    if (name == "approve" || name == "deny") {
        const auto asking = rigs_that_asked(host, arguments.operand);
        if (asking.size() == 1) return asking.front();
    }
    const bool is_about_questions = !usual && (name == "approve" || name == "deny" || name == "approvals");
    const bool is_about_tasks = command.has_project && !command.starts_task() &&
                                (command.tasks != TaskWords::none || command.name == std::string_view("ls"));
    if (!(is_about_tasks || is_about_questions) || (!usual && !exists(host.data / "rigs"))) return usual;

    // berm's own hints, such as `berm merge NAME`, name no machine.
    const auto rigs = rigs_with(host, arguments, !tasks_here && !usual);
    if (usual && !arguments.task()) return usual;
    const auto local = tasks_here ? tasks_here() : Strings{};
    if (arguments.task() ? contains(local, arguments.tasks.front()) : !local.empty()) return std::nullopt;
    if (usual && contains(rigs, *usual)) return usual;
    if (rigs.size() > 1) return fail("this project has tasks on {}. Choose one with --on", join(rigs, " and "));
    return rigs.empty() ? usual : rigs.front();
}

}  // namespace berm::laptop
