// The user's own files, and those of their agents and tools.

#include "agents/agent_preset.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "boundary/git/git_config.hpp"
#include "fixtures.hpp"
#include "git/plain_repository.hpp"
#include "helpers/inspect/step_list.hpp"
#include "planner/accounts.hpp"
#include "planner/mirrors.hpp"
#include "target.hpp"

namespace berm::fuzz {
namespace {

bool check_agent_settings(std::string_view input) {
    const TestFolder place;
    const auto file = place.inside() / (input.starts_with('{') ? "settings.json" : "settings.toml");
    const auto read = [&](std::string_view text) {
        require(write_file(file, text).has_value(), "the file can be made");
        return agents::read_agent_settings(file);
    };
    auto settings = read(input);
    if (!settings) return false;
    agents::remove_secret_settings(*settings);
    require(agents::remove_secret_settings(*settings).empty(), "one pass removes each secret that can be told");
    require(read(agents::settings_text(file, *settings)).has_value(), "the agent can read what is written for it");
    return !settings->as_object().empty();
}

bool check_agent_text(std::string_view input) {
    const auto token = "ghp_" + std::string(20, '7');
    const auto [before, after] = parts_of<2>(input);
    const auto text = join({before, token, after}, " ");
    require(agents::holds_secret(text), "a token is seen wherever it stands");
    require(!has_text(agents::without_secrets(text), " " + token + " "), "a token is taken out wherever it stands");
    const auto filled = agents::fill_in("${escaped:a}", {{"a", std::string(input)}});
    require(text_of(parse_json('"' + filled.value() + '"').value()) == input, "a value cannot leave its blank");
    return agents::fill_in(input, {{"a", "${a}"}}).has_value();
}

bool check_ini(std::string_view input) {
    const auto values = parse_ini(input, "=:");
    for (const auto& [key, value] : values)
        require(key == lower_case(key) && !contains(key + value, '\n'), "a setting has one spelling, and one line");
    return !values.empty();
}

bool check_git_config(std::string_view input) {
    best_effort(GitConfig(std::string(input)).safe_settings());
    const auto listing = list_plain_config(input, "local");
    if (!listing) return false;
    const GitConfig config(*listing);
    require(2 * std::ssize(config.entries()) == std::ranges::count(*listing, '\0'), "each setting is read back");
    for (const auto& entry : config.entries())
        require(contains(entry.key, '.') && !entry.key.starts_with("include"), "a file with includes is left to git");
    best_effort(config.safe_settings());
    return !listing->empty();
}

bool check_accounts(std::string_view input) {
    const auto kept = system_accounts(input);
    require(system_accounts(kept) == kept, "what is kept is a list of system accounts");
    const auto others = other_accounts(kept, "me:x:7:7::/:/bin/sh\n");
    for (const auto line : split(others, '\n'))
        require(!line.starts_with("me:") && !cut(line, ':').second.starts_with("x:7:"), "no account is there twice");
    return !kept.empty();
}

bool check_steps(std::string_view input) {
    const auto steps = parse_steps(input, "steps");
    require(steps || steps.error().message.starts_with("steps"), "an error names the file");
    for (const auto& [step, verify, has_loose_verify] : steps.value_or(StepList{}).steps)
        require(!step.empty() && trim(step) == step && !contains(step, '\0'), "a step can be an argument");
    return steps.has_value();
}

}  // namespace

Targets settings_targets() {
    return {
        {"agent-settings",
         check_agent_settings,
         {R"({"a":{"env":{"A":"b"},"apiKey":"k","n":1.5},"hooks":[{"token":"t"},"x"], /* c */})",
          "a = [1, 2.5, true]\nd = 1979-05-27\n[b.'c d']\ne = \"f\\u00e9\"\npassword = 'p'\n[[g]]\nh = 1\n"}},
        {"agent-text",
         check_agent_text,
         {of_parts({"${a} ${json:a} https://me:pw@a.test apiKey = \"x1y2z3AbCdEfGh\" Bearer",
                    "-----BEGIN PRIVATE KEY-----\na\n-----END x"})}},
        {"ini", check_ini, {"\xef\xbb\xbf[global]\n; c\nIndex-URL = https://a.test\n  https://b.test\ncert: /c\n"}},
        {"git-config",
         check_git_config,
         {"[core]\n\tbare = false\n; c\n[filter \"a.b\"]\n\tclean = \"x y\"\n\trequired\n[merge \"m\"]\ndriver=z\n"}},
        {"accounts", check_accounts, {"root:secret:0:0:Root:/root:/bin/sh\nstaff:x:50:a,b\nyou:x:1000:1000::/:\n"}},
        {"steps", check_steps, {"\xef\xbb\xbf# Plan\r\n1. one\n   more\n- [ ] two\nthree\n"}},
    };
}

}  // namespace berm::fuzz
