#pragma once

#include "base/fields.hpp"
#include "rules/network.hpp"

// The messages that only a terminal and the supervisor exchange.
namespace berm::protocol {

struct Attach {
    BERM_FIELDS()
};
struct Detach {
    BERM_FIELDS()
};
struct Started {
    bool interactive = false;  // the command's input and output are both its terminal
    bool reads_input = true;
    BERM_FIELDS(interactive, reads_input)
};
struct Notice {
    std::string text;
    BERM_FIELDS(text)
};
struct ChangeNetwork {  // answered by Finished
    enum class Action : std::uint8_t { rule, publish } action{};
    Permit permit{};
    std::string word;
    std::uint64_t milliseconds = 0;  // 0 is for good
    BERM_FIELDS(action, permit, word, milliseconds)
};
struct Question {
    std::string id;
    std::string subject;
    std::string why;
    std::string once;   // how far a plain yes goes
    std::string scope;  // what a yes for the task covers
    BERM_FIELDS(id, subject, why, once, scope)
};
struct Questions {  // all that wait, whenever that changes
    std::vector<Question> waiting;
    BERM_FIELDS(waiting)
};
enum class Choice : std::uint8_t { no, once, for_task };
struct Reply {  // answered by Finished, unless the terminal is showing a command
    std::string id;
    Choice choice{};
    BERM_FIELDS(id, choice)
};
struct Inspect {  // answered by Status
    BERM_FIELDS()
};
struct ResourceUse {
    std::uint64_t cpu_milliseconds = 0;
    std::uint64_t memory = 0;
    std::uint64_t disk = 0;
    std::uint32_t processes = 0;
    BERM_FIELDS(cpu_milliseconds, memory, disk, processes)
};
struct Status {
    std::vector<Question> waiting;
    ResourceUse use;
    BERM_FIELDS(waiting, use)
};
struct Finished {
    std::uint8_t status = 0;
    Strings summary;
    bool stopped = false;  // by the user
    BERM_FIELDS(status, summary, stopped)
};

}  // namespace berm::protocol
