#pragma once

// Decides by the command rules whether a program may start, must wait for the user, or is refused.

#include <functional>
#include <map>

#include "base/path.hpp"
#include "protocol/command_rules.hpp"

namespace berm {

// A program that is about to start. Few commands need more than their words, so the rest is fetched on demand.
struct Exec {
    Path path;
    Path target;        // what `path` leads to, if it is a link
    Strings arguments;  // the first is the name that the caller gave the program
    std::function<Path()> directory;
    std::function<Strings()> environment;
    bool is_inside = true;  // if not, the files of the home are the host's

    // The command line, as it is shown and logged.
    [[nodiscard]] std::string str() const;
};

struct Ruling {
    Answer answer = Answer::allow;
    const CommandRule* rule = nullptr;  // null for an unlisted command
    std::string pattern;                // the one that matched, or an unlisted command's program
    Strings topics;                     // what the user's approval would cover
    Strings covers;                     // topics that are approved for the programs that this one starts
    // The program is allowed with any arguments for which may_name_forbidden_file is false.
    bool is_always_allowed = false;

    [[nodiscard]] std::string why() const;
    [[nodiscard]] std::string instead() const;
};

class Judge {
public:
    explicit Judge(const CommandRules& rules) : rules_(rules) {}
    [[nodiscard]] const CommandRules& rules() const { return rules_; }

    // The strictest rule that matches. `is_approved` is asked about a topic before that leads to a question, and for an
    // unlisted command, to a refusal.
    Ruling judge(const Exec& exec, const std::function<bool(const std::string&)>& is_approved);

private:
    struct Candidate {
        const CommandRule* rule;
        std::string_view pattern;
    };

    const std::vector<Candidate>& candidates_for(const std::string& program);

    const CommandRules& rules_;
    // A build starts the same few programs thousands of times.
    std::map<std::string, std::vector<Candidate>> candidates_;
};

}  // namespace berm
