#pragma once

// The messages by which a laptop reaches a task on a rig: ports, notices, copies, pastes and written files. None of the
// rig's names a path or an address of the laptop's.

#include "protocol/network_rules.hpp"
#include "protocol/pod_messages.hpp"

namespace berm::protocol {

// Ports. The laptop listens, and its Connect has a task's name for a host, or none for a task of this call.
struct ShowTask {  // goes only from the command to `berm serve`
    Path folder;
};
struct TaskPort {
    std::string task;
    PublishedPort port;
};
struct PortsPublished {  // of the tasks that the command shows, whenever they change
    Strings tasks;
    std::vector<TaskPort> ports;
};

// The rig knows only some of a project's worktrees, and what a task hides is hidden in them all.
struct Worktree {
    Path top;
    Path checkout;  // the one that the rig has
};

// The laptop asks its own questions, since it could not believe the rig's word for an answer.
struct Following {  // the terminal now shows this task; empty for none
    std::string task;
};
struct PortOffer {
    std::string id;
    PublishedPort port;
};
struct PortsOffered {
    std::vector<PortOffer> offers;
};
struct AnswerOffer {
    std::string id;
    std::optional<PublishedPort> accepted;
};
struct HandIn {  // a pasted file, answered by HandedIn
    Path file;
    std::optional<std::uint64_t> size;  // of the Content that follows; without it, this asks for the task's own version
    std::vector<Worktree> worktrees;
};
struct HandedIn {
    std::string inside;  // empty if the task lacks the file
    std::string refusal;
};

// The rig keeps each notice until a laptop has heard it.
struct News {
    enum class Event : std::uint8_t { question, idle, end } event{};
    std::string task;
    std::string subject;
    std::string approval;
    std::string id;
};
struct NewsTold {
    std::vector<News> all;
    bool is_old = false;  // from before this call
};
struct NewsHeard {
    Strings ids;
};

// `berm cp`. The rig begins, and a tree goes the way that was typed. The laptop answers a tree with Done.
struct BeginCopy {};
struct CopySource {  // before the laptop's tree
    Path real;
    bool is_folder = false;
    std::vector<Worktree> worktrees;
};

// A file that the typed command writes. Content follows, and the answer is Done or Refused.
struct WriteFile {
    enum class Kind : std::uint8_t { page, markdown, sarif } kind{};
    std::uint64_t size = 0;
};
struct TurnDevcontainerOff {};  // in the berm.toml that `init` wrote; answered like WriteFile

}  // namespace berm::protocol
