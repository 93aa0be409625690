#pragma once

#include "base/text.hpp"

namespace berm {

// An agent, as the user asked for it.
struct AgentRun {
    std::string name;
    std::optional<std::string> prompt;  // makes it unattended
    Strings arguments;

    // As it is typed after `berm run`.
    [[nodiscard]] Strings words() const {
        Strings all{name};
        if (prompt) append(all, {"-p", *prompt});
        if (!arguments.empty()) all.emplace_back("--");
        append(all, arguments);
        return all;
    }
};

}  // namespace berm
