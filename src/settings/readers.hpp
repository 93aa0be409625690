#pragma once

// The readers that the table of settings names. Each takes one value, and its error says what a good one looks like.

#include "base/image_name.hpp"
#include "base/loop.hpp"
#include "command_rules/built_in.hpp"
#include "settings/path_presets.hpp"
#include "settings/registry_presets.hpp"

namespace berm::readers {

using Text = Result<std::string>;

// The text itself, if it passes a check or a parser.
template <auto Check>
Text text_if(std::string_view value) {
    TRY(Check(value));
    return std::string(value);
}

template <Permit How>
Text hosts(std::string_view value) {
    TRY(rules_without_mirrors(value, How));
    return std::string(value);
}

Text any_text(std::string_view value);
Text some_text(std::string_view value);
Text shell_command(std::string_view value);
Text variable(std::string_view value);
Text secret(std::string_view value);
Text command_pattern(std::string_view value);
Text built_in_rule(std::string_view value);
Result<bool> truth(std::string_view value);
// A duration, or 0.
Result<Duration> patience(std::string_view value);
Result<Answer> answer_for_hosts(std::string_view value);
// Without the "/v1" that clients add.
Result<Url> model_server(std::string_view value);

}  // namespace berm::readers
