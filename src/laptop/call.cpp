#include "laptop/call.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "commands/options.hpp"
#include "git/remote.hpp"
#include "laptop/access/parts.hpp"
#include "laptop/git/checkouts.hpp"
#include "laptop/git/returns.hpp"
#include "laptop/git/taking.hpp"
#include "laptop/loan/lender.hpp"
#include "laptop/loan/trust.hpp"
#include "laptop/rig_names.hpp"
#include "remote/own_name.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

using namespace protocol;
using Parts = std::vector<std::unique_ptr<CallPart>>;

std::vector<NamedValues> as_list(const Options& options) {
    std::vector<NamedValues> list;
    for (const auto& [name, values] : options.values()) list.push_back({name, values});
    return list;
}

// A branch is a file, so on a disk that ignores case, two such tasks would share one.
Result<> refuse_twin_name(const Call& call) {
    const auto name = call.arguments.options.last(setting::name).value_or("");
    if (name.empty() || call.repository->config.get("core.ignorecase") != "true") return {};
    for (const auto& note : Note::all_on(call.host, *call.repository)) {
        for (const auto& task : note.tasks) {
            if (task != name && lower_case(task) == lower_case(name))
                return fail("there is a task {} already, and this disk ignores case. Choose another --name", task);
        }
    }
    return {};
}

Result<> find_project(Call& call) {
    auto& options = call.arguments.options;
    const auto named = options.last(cli::repo_option);
    // An editor starts `ssh --proxy` in no particular folder.
    if (!call.command.has_project || options.has(cli::ssh_proxy_option) || (named && is_repository_url(*named)))
        return {};
    if (named && chdir(named->c_str()) != 0)
        return fail("--repo: {} is not a folder. Give a project's folder, or a git URL", *named);
    options.remove(cli::repo_option);
    call.directory = TRY(real_path("."));
    auto repository = Repository::around(call.directory);
    if (!repository && mentions(repository.error().message, "is not in a git repository"))
        return fail("{} is not in a git repository, and a rig needs one. Go to a project, or run `git init`",
                    call.directory);
    call.repository = TRY(std::move(repository));
    const auto& top = call.repository->top;
    if (top.contains(call.host.home) || top.contains(call.host.data))
        return fail(
            "this repository, {}, holds your home folder or berm's data. Run berm in a project's own repository", top);
    TRY(refuse_twin_name(call));
    if (call.command.checkout != CheckoutUse::none)
        call.configuration = TRY(configure(call, *call.repository, call.arguments.sandbox));
    return {};
}

Result<int> converse(Call& call, const Parts& parts) {
    call.channel.on_arrival([&parts](FromRig& message) -> Result<bool> {
        for (const auto& part : parts) {
            if (TRY(part->handle_at_once(message))) return true;
        }
        return false;
    });
    for (const auto& part : parts) TRY(part->prepare());
    const auto& [options, sandbox, tasks, operand, words] = call.arguments;
    TRY(call.channel.send(RunCommand{call.rig, TRY(remote::own_name(call.host.data / "rigs/laptop", 4)),
                                     call.command.name, call.directory, call.notices, as_list(options),
                                     as_list(sandbox), tasks, operand, words}));
    while (true) {
        auto message = TRY(call.channel.receive());
        if (const auto* exited = std::get_if<Exited>(&message)) return exited->status;
        bool is_handled = false;
        for (const auto& part : parts) is_handled = is_handled || TRY(part->handle(message));
        if (!is_handled)
            return fail("{} asked for something that `berm {}` does not call for, so berm hung up", call.rig,
                        call.command.name);
    }
}

// What the user is told of a call that ended before its command did.
Result<int> explained(const Call& call, const Error& error) {
    const bool goes_on = call.channel.may_have_begun() && (call.command.runs_sandboxes() || call.is("attach"));
    const auto next = fmt::format("What has started on {0} goes on, and `berm --on {0} ls` shows it", call.rig);
    if (error.code == left_by_signal) {
        if (goes_on) say(next);
        return 128 + call.channel.signal();
    }
    if (error.code != link_lost) return Failure(error);
    return fail("{}. {}", error.message, goes_on ? next : "Nothing is lost: run the command again");
}

}  // namespace

Result<Configuration> configure(const Host& host, const std::string& rig, const Repository& repository,
                                const Options& typed) {
    const auto path = repository.top / project_file_name;
    if (const auto real = real_path(path); real && !repository.top.contains(*real))
        return fail("{} is a link that leads out of the project, to {}. Make it a file", path, *real);
    const auto text = TRY(read_settings_file(path));
    const auto file = text ? std::optional(ProjectFile{*text, text == TRY(trusted_project_file(host, rig, repository))})
                           : std::nullopt;
    return Configuration::load(host, repository.top, file, typed);
}

Result<int> call(const std::string& rig, const Command& command, Arguments arguments,
                 std::unique_ptr<CallPart> own_part) {
    if (auto outcome = run_without_call(rig, command, arguments)) return std::move(*outcome);
    const auto host = TRY(Host::find());
    arguments.options.remove(setting::on);
    // ssh connects while the laptop looks at the project.
    Channel channel(rig, TRY(connect_to(host, rig)));
    Call call{host, rig, command, std::move(arguments), TRY(real_path(".")), {}, {}, channel};
    TRY(channel.open(command.runs_sandboxes()));
    // A new name may be another for a rig that the laptop has notes on.
    if (!is_known_name(host, rig)) {
        if (const auto met = channel.await_identity(); !met) return explained(call, met.error());
        TRY(note_name(host, rig, channel.identity()));
    }
    TRY(find_project(call));

    auto parts = access_parts(call);
    if (own_part) parts.push_back(std::move(own_part));
    if (call.repository) {
        auto checkouts = std::make_unique<Checkouts>(call);
        parts.push_back(returns_part(call, *checkouts));
        parts.push_back(taking_part(call, *checkouts));
        parts.push_back(std::move(checkouts));
    }
    parts.push_back(lender_part(call));
    auto outcome = converse(call, parts);
    if (const auto closed = channel.close(); outcome && !closed) outcome = Failure(closed.error());
    // The rig may have been set up anew.
    if (!channel.identity().empty()) best_effort(note_name(host, rig, channel.identity()));
    if (!outcome) outcome = explained(call, outcome.error());
    for (const auto& part : parts) outcome = part->finish(std::move(outcome));
    return outcome;
}

}  // namespace berm::laptop
