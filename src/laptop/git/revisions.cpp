#include "laptop/git/revisions.hpp"

#include "base/console.hpp"
#include "commands/options.hpp"
#include "git/remote.hpp"

namespace berm::laptop {
namespace {

using Refs = std::map<std::string, ObjectId>;

// A word that names nothing stays, for the rig's own error.
Result<std::string> word_for_rig(Mirrored& project, const std::string& word, Refs& refs) {
    const auto& git = project.repository.git;
    const auto commit = word == "HEAD" ? std::nullopt : TRY(find_commit(git, word));
    if (!commit) return word;
    const auto ref =
        TRY(git.ask({"rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", word}));
    if (const std::string name(trim(ref.value_or("")));
        name.ends_with(word) && TRY(project.goes_as_it_is(name, *commit)))
        return word;
    // Made-up commits share a past only if the place where they fork has gone before.
    const auto head = TRY(find_commit(git, "HEAD"));
    if (const auto fork = head ? TRY(merge_base(git, *head, *commit)) : std::nullopt)
        TRY(project.redactor.for_rig(*fork));
    const auto rigs = TRY(project.redactor.for_rig(*commit));
    refs.emplace("refs/berm-laptop/named/" + rigs.str(), rigs);
    return rigs.str();
}

// The laptop fetches it, with the user's own credentials.
Result<> fetch_pull_request(Call& call, Mirrored& project, std::uint64_t number, Refs& refs) {
    auto& arguments = call.arguments;
    const auto remote =
        TRY(Remote::to_fetch_from(project.repository, arguments.options.last(cli::check_remote_option)));
    say(fmt::format("fetching pull request {} from {}", number, remote.address()));
    const auto id = TRY(word_for_rig(project, TRY(remote.fetch_pull_request(number)).str(), refs));
    arguments.operand = fmt::format("refs/berm-pulls/{}/{}", remote.name(), number);
    arguments.options.remove(cli::check_remote_option);
    refs.emplace(arguments.operand, TRY(ObjectId::parse(id)));
    return {};
}

}  // namespace

Result<Refs> name_commits_for_rig(Call& call, Mirrored& project) {
    Refs refs;
    auto& arguments = call.arguments;
    for (const auto& option : std::array<OptionSpec, 3>{setting::from, cli::onto_option, cli::check_base_option}) {
        if (const auto word = arguments.options.last(option))
            arguments.options.remove(option).add(option, {TRY(word_for_rig(project, *word, refs))});
    }
    if (!call.is("check")) return refs;
    if (const auto number = pull_request_number(arguments.operand)) {
        TRY(fetch_pull_request(call, project, *number, refs));
    } else {
        arguments.operand = TRY(word_for_rig(project, arguments.operand, refs));
    }
    return refs;
}

Result<> refuse_taken_name(const Call& call, const Mirrored& project) {
    const auto name = call.arguments.options.last(setting::name);
    if (!name || call.arguments.options.last(setting::rm) == "true") return {};
    const auto branch = TRY(project.task_branches())[*name];
    if (branch.own && !branch.latest)
        return fail("the branch agent/{} exists already in {}. Choose another name", *name, project.repository.top);
    return {};
}

}  // namespace berm::laptop
