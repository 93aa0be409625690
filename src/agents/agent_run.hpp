#pragma once

// An agent with its prompt and arguments, as the user asked for it.

#include "base/text.hpp"

namespace berm {

struct AgentRun {
    std::string name;
    std::optional<std::string> prompt;  // with a prompt, the agent runs unattended
    Strings arguments;

    // The words that follow `berm run`.
    [[nodiscard]] Strings words() const {
        Strings all{name};
        if (prompt) append(all, {"-p", *prompt});
        if (!arguments.empty()) all.emplace_back("--");
        append(all, arguments);
        return all;
    }
};

}  // namespace berm
