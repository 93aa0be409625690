#pragma once

// One piece of a conversation with a model, in a form that is the same for every vendor.

#include <vector>

#include "base/json.hpp"

namespace berm::gateway {

struct Speech {
    // "user", "context" for what the agent adds by itself, "assistant", "call" or "result".
    std::string_view role;
    std::string text;
    std::string tool;  // of a call
};

// The pieces of one message, block or item, as Anthropic, OpenAI, Gemini or Ollama writes it.
void add_speech(const Json& item, std::string_view role, std::vector<Speech>& speech);

// With the middles of long texts left out, and no more pieces than make a megabyte.
std::vector<Speech> shortened(const std::vector<Speech>& speech);

// What a request says after the model's last turn. The rest has been said before.
std::vector<Speech> new_speech_in(const Json& request);

}  // namespace berm::gateway
