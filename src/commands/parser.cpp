#include "commands/parser.hpp"

#include <CLI/CLI.hpp>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/image_name.hpp"
#include "commands/copy_operands.hpp"
#include "commands/options.hpp"

namespace berm::cli {
namespace {

// In the order of SettingSpec::Group.
constexpr std::array group_headings{
    "Options", "Everyday settings", "What a task sees", "The network", "Verdicts and the loop",
    "Limits",  "The system inside", "Isolation"};

bool is_for_every_sandbox(const SettingSpec& spec) {
    return spec.group != SettingSpec::Group::own && spec.group != SettingSpec::Group::files_only;
}

std::string help_of(const SettingSpec& spec) {
    const std::string_view usual = spec.takes == Takes::nothing || *spec.standard == '\0' ? spec.unset : spec.standard;
    const std::string_view help = spec.help;
    return usual.empty() || help.starts_with(usual) ? spec.help : fmt::format("{} (default: {})", help, usual);
}

void declare(CLI::App& app, const OptionSpec& spec, Options& into, const std::string& help,
             const char* heading = group_headings.front()) {
    const std::string name = spec.name;
    const auto flag =
        (contains(std::array{"follow", "prompt", "message"}, name) ? fmt::format("-{},--", name.front()) : "--") + name;
    if (spec.takes == Takes::nothing) {
        // `--rm=false` undoes what a configuration file says.
        app.add_flag_function(
               flag,
               [&into, spec](std::int64_t count) {
                   if (count > 0 || setting_with_option(spec.name) != nullptr)
                       into.add(spec, {count > 0 ? "true" : "false"});
               },
               help)
            ->group(heading);
        return;
    }
    const auto store = [&into, spec](const CLI::results_t& given) {
        for (const auto& value : given) {
            // A task keeps its options, and may be resumed from another folder.
            if (spec.takes == Takes::image) {
                into.add(spec, {anchored_image(value, real_path(".").value_or("/"))});
                continue;
            }
            const bool is_path = spec.takes == Takes::path ||
                                 (spec.takes == Takes::glob && (value.starts_with("./") || value.starts_with("../")));
            const bool is_relative_path = is_path && !value.starts_with('/');
            const auto whole = is_relative_path ? (real_path(".").value_or("/") / value).str() : value;
            into.add(spec, {is_path ? Path(whole).normal().str() : whole});
        }
        return true;
    };
    app.add_option(flag, store, help)
        ->group(heading)
        ->type_name(spec.placeholder)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

// Declaring all the options is slow, and only help needs those that no word names. Any short option may be -h.
bool may_be_meant(const OptionSpec& spec, const Strings& words) {
    return std::ranges::any_of(words, [&](std::string_view word) {
        if (!word.starts_with("--")) return word.starts_with('-');
        return word.substr(2).starts_with(spec.name) || word.starts_with("--help");
    });
}

std::string usage_of(const Command& command) {
    if (is_copy(command)) return fmt::format("berm {} [OPTIONS] {}", command.name, copy_operands);
    const Strings tasks{
        "", command.has_project ? " [TASK]" : " [PATH]", " [TASK...]",
        fmt::format(" AGENT [-p TEXT] [-- ARGS...]\n       berm {} [OPTIONS] -- COMMAND...", command.name)};
    constexpr std::array commands{"", " [-- COMMAND...]", " -- COMMAND..."};
    return fmt::format("berm {} [OPTIONS]{}{}{}", command.name, tasks.at(static_cast<std::size_t>(command.tasks)),
                       command.operand != nullptr ? std::string(" ") + command.operand : "",
                       command.tasks == TaskWords::agent ? "" : commands.at(static_cast<std::size_t>(command.command)));
}

class HelpFormatter : public CLI::Formatter {
public:
    explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) {}
    std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
        return "\nUsage: " + usage_ + "\n";
    }

private:
    std::string usage_;
};

Result<> check_words(const Command& command, const Arguments& arguments, bool has_separator) {
    const auto& words = arguments.tasks;
    const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
    // `run` tells an agent from a command whose "--" is missing.
    if (command.tasks == TaskWords::agent && (words.empty() || !is_option(words.front()))) return {};
    const std::size_t most_tasks =
        command.tasks == TaskWords::many ? words.size() : static_cast<std::size_t>(command.tasks);
    if (words.size() > most_tasks && command.command != CommandWords::none && !has_separator &&
        !is_option(words[most_tasks])) {
        return fail("the command to run goes after `--`, as in: berm {}{} -- {}", command.name,
                    most_tasks == 0 ? "" : " " + words.front(),
                    shell_words({words.begin() + static_cast<std::ptrdiff_t>(most_tasks), words.end()}));
    }
    if (const auto unknown = std::ranges::find_if(words, is_option); unknown != words.end()) {
        Strings known{"--help"};
        for (const auto& spec : command.options) known.push_back(fmt::format("--{}", spec.name));
        for (const auto* spec : all_settings()) {
            if (command.sandbox != SandboxUse::none && is_for_every_sandbox(*spec))
                known.push_back(fmt::format("--{}", spec->name));
        }
        const auto typed = cut(*unknown, '=').first;
        return fail("`berm {0}` has no option {1}. The nearest is {2}, and `berm {0} --help` lists them", command.name,
                    typed, nearest(typed, known));
    }
    if (words.size() > most_tasks)
        return fail("'{}' was not expected. Usage: {}", words[most_tasks], usage_of(command));
    if (command.command == CommandWords::none && has_separator)
        return fail("`berm {}` runs no command. Usage: {}", command.name, usage_of(command));
    if (command.command == CommandWords::required && arguments.command.empty())
        return fail("there is no command to run. Usage: {}", usage_of(command));
    return {};
}

}  // namespace

Result<std::optional<Arguments>> parse_arguments(const Command& command, const Strings& words) {
    Arguments arguments;
    const auto separator = std::ranges::find(words, "--");
    if (separator != words.end()) arguments.command = {separator + 1, words.end()};

    CLI::App app(command.summary);
    app.allow_extras();
    app.get_help_ptr()->group(group_headings.front());
    if (command.sandbox != SandboxUse::none) {
        app.footer(
            "A sandbox has the project, with its uncommitted work and installed dependencies, and your toolchains.\n"
            "It has no network but what you allow, no other ignored files such as .env, and nothing else of your "
            "home.");
    }
    app.formatter(std::make_shared<HelpFormatter>(usage_of(command)));
    try {
        for (const auto& spec : command.options) declare(app, spec, arguments.options, spec.help);
        if (command.has_project) declare(app, repo_option, arguments.options, repo_option.help);
        declare(app, setting::on, arguments.options, setting::on.help);
        Strings last_first(std::make_reverse_iterator(separator), words.rend());
        for (const auto* spec : all_settings()) {
            if (command.sandbox != SandboxUse::none && is_for_every_sandbox(*spec) && may_be_meant(*spec, last_first))
                declare(app, *spec, arguments.sandbox, help_of(*spec),
                        group_headings.at(static_cast<std::size_t>(spec->group)));
        }
        app.parse(std::move(last_first));
    } catch (const CLI::CallForHelp&) {
        print(app.help());
        return std::nullopt;
    } catch (const CLI::Error& error) {
        return fail("{}. See `berm {} --help`", error.what(), command.name);
    }
    arguments.tasks = app.remaining();
    if (is_copy(command) &&
        std::ranges::none_of(arguments.tasks, [](const auto& word) { return word.starts_with('-'); }))
        return std::optional(TRY(with_copy_operands(std::move(arguments))));
    if (command.operand != nullptr && arguments.tasks.empty())
        return fail("{} is missing. Usage: {}", command.operand, usage_of(command));
    if (command.operand != nullptr && !arguments.tasks.back().starts_with('-')) {
        arguments.operand = arguments.tasks.back();
        arguments.tasks.pop_back();
    }
    TRY(check_words(command, arguments, separator != words.end()));
    return std::optional(std::move(arguments));
}

}  // namespace berm::cli
