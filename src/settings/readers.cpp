#include "settings/readers.hpp"

#include "base/spelling.hpp"
#include "command_rules/patterns.hpp"
#include "settings/env_file.hpp"

namespace berm::readers {

Text any_text(std::string_view value) {
    return std::string(value);
}

Text some_text(std::string_view value) {
    return trim(value).empty() ? fail("it is empty. Give a value, or leave it out") : any_text(value);
}

Text shell_command(std::string_view value) {
    return trim(value).empty() ? fail("it is empty. Give a shell command") : any_text(value);
}

Text variable(std::string_view value) {
    if (is_variable_name(cut(value, '=').first)) return any_text(value);
    return fail("that is not a variable's name. Give NAME=VALUE, or a NAME whose value is the host's");
}

Text secret(std::string_view value) {
    const auto [name, host] = cut(value, '@');
    // The value is not shown, in case it is the key itself.
    if (!is_variable_name(name) || host.empty())
        return fail(
            "give NAME@HOST. The value comes from the host's variable NAME, never from a file or the command line");
    TRY(HostPattern::parse(host));
    return any_text(value);
}

Text command_pattern(std::string_view value) {
    TRY(normal_pattern(value, built_in_command_rules().programs));
    return any_text(value);
}

Text built_in_rule(std::string_view value) {
    Strings names;
    for (const auto& rule : built_in_command_rules().rules) names.push_back(rule.name);
    if (contains(names, value)) return any_text(value);
    return fail("there is no built-in rule '{}'. The nearest is '{}'; `berm explain` lists them", value,
                nearest(value, names));
}

Result<bool> truth(std::string_view value) {
    return value != "false";
}

Result<Duration> patience(std::string_view value) {
    return value == "0" || value == "0s" || value == "0m" ? Duration{} : parse_duration(value);
}

Result<Answer> answer_for_hosts(std::string_view value) {
    const auto answer = parse_answer(value).value_or(Answer::allow);
    if (answer == Answer::allow) return fail(R"(give "never" or "ask". Hosts are allowed by name, in network.allow)");
    return answer;
}

Result<Url> model_server(std::string_view value) {
    auto server = TRY(Url::parse(value));
    if (server.path.ends_with('/')) server.path.pop_back();
    if (server.path.ends_with("/v1")) server.path.resize(server.path.size() - 3);
    return server;
}

}  // namespace berm::readers
