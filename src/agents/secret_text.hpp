#pragma once

// Guesses at secrets in the user's settings and notes, so that they stay out of a sandbox.

#include "base/text.hpp"

namespace berm::agents {

// Whether the name of a setting or a variable suggests a secret: "apiKey", "GITHUB_TOKEN".
bool names_secret(std::string_view name);

// Whether a short value, such as a hook's command or an argument, has a token, a password or a key in it.
bool holds_secret(std::string_view value);

// Whether a variable is surely no secret: its name suggests none, and its value is a number, a path or plain words.
bool is_plain_variable(std::string_view name, std::string_view value);

// The text with "REMOVED" for well-known kinds of token, private keys and the secrets of the host's environment.
std::string without_secrets(std::string_view text);
// Whether a URL in the text has a user's name and password, or a token, in front of its host.
bool has_login_in_url(std::string_view text);

}  // namespace berm::agents
