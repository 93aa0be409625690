#include "cli/tasks/starting.hpp"

#include <unistd.h>

#include "agents/agent_preset.hpp"
#include "base/console.hpp"
#include "review/reviewer.hpp"

namespace berm::cli {

std::vector<OptionSpec> starting_options() {
    return {setting::name, setting::from, setting::rm, setting::detach};
}

Result<std::optional<std::string>> prompt_of(const Arguments& arguments) {
    auto text = arguments.options.last(prompt_option);
    if (text != "-") return text;
    std::string read;
    // Past this it is refused anyway.
    for (std::string piece; read.size() < mebibytes(1).count && !(piece = TRY(read_some(STDIN_FILENO))).empty();)
        read += piece;
    return std::optional(read);
}

Result<std::optional<AgentRun>> agent_of(const Arguments& arguments, const Host& host, const Settings& settings,
                                         std::string_view verb, bool prompt_needs_agent) {
    const auto& words = arguments.tasks;
    const bool has_prompt = prompt_needs_agent && arguments.options.has(prompt_option);
    if (words.empty() && !arguments.command.empty() && !has_prompt) return std::nullopt;
    const auto name = words.empty() ? settings.agent : words.front();
    if (!name) {
        return fail("{0}. Name an agent, as in `berm {1} claude`, or give a command, as in `berm {1} -- make test`",
                    has_prompt ? "-p is for an agent" : "there is no command to run", verb);
    }
    if (const auto agent = agents::find_agent(host, *name); !agent) {
        if (words.empty() || has_prompt || agent.error().code != answer_is_no) return Failure(agent.error());
        return fail("the command to run goes after `--`, as in: berm {} -- {}. Without that, {}", verb,
                    shell_words(words), agent.error().message);
    }
    if (words.size() > 1) {
        return fail(
            "'{0}' was not expected. A prompt follows -p, and the agent's own arguments follow --, as in: berm {4} {1} "
            "{2} {3}",
            words[1], *name, words[1].starts_with('-') ? "--" : "-p", shell_words({words.begin() + 1, words.end()}),
            verb);
    }
    AgentRun agent{*name, TRY(prompt_of(arguments)), arguments.command};
    return std::optional(std::move(agent));
}

Result<> scan_if_untrusted(const Project& project, const Settings& settings) {
    constexpr std::size_t most_shown = 15;
    if (!settings.untrusted) return {};
    TRY(project.tiers.ready(settings, project.host.data));
    auto scan = TRY(review::scan_folder(project.repository.top));
    const auto summary = review::summarize(scan);
    const bool is_cut = scan.findings.size() > most_shown;
    if (is_cut) scan.findings.resize(most_shown);
    const auto text = review::findings_as_text(scan.findings, false);
    for (const auto line : split(text, '\n')) say(line);
    if (is_cut) say(fmt::format("`berm scan {}` lists the rest", shell_words({project.repository.top.str()})));
    if (settings.from) say("that is a scan of the checkout, and not of the commit that --from names");
    say(summary);
    say(review::what_a_scan_misses);
    return {};
}

}  // namespace berm::cli
