// git's ssh command in a sandbox. It tells the supervisor what git wants, and then relays git's bytes.

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <span>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "helpers/guest/guest.hpp"
#include "helpers/guest/push_destinations.hpp"
#include "protocol/git_ssh.hpp"

namespace berm::guest {
namespace {

constexpr int status_of_failed_ssh = 255;

// Nothing for words that neither git nor Git LFS gives.
std::optional<protocol::SshCall> ssh_call_in(std::span<const std::string> words) {
    protocol::SshCall call;
    for (; words.size() > 2 && words[0].starts_with('-'); words = words.subspan(1)) {
        if (words[0] == "-p") call.port = words[1];
        if (words[0] == "-p" || words[0] == "-o") {
            words = words.subspan(1);
        } else if (!words[0].starts_with("-o") && !contains(std::array{"-4", "-6", "--"}, words[0])) {
            return std::nullopt;
        }
    }
    if (words.size() < 2) return std::nullopt;
    call.destination = words[0];
    call.command = join({words.begin() + 1, words.end()}, " ");
    call.is_version_2 = environment_variable("GIT_PROTOCOL") == "version=2";
    call.has_other_way =
        exists(Path(environment_variable("HOME")) / ".ssh/config") || !endpoint_of_remote("ssh://" + call.destination);
    return call;
}

int become_own_ssh(const Strings& arguments) {
    Strings words{"ssh"};
    append(words, arguments);
    execvp("ssh", pointers_to(words).data());
    say(system_failure("run", "the sandbox's own ssh").value().message);
    return status_of_failed_ssh;
}

// One byte at a time, since git's bytes follow.
std::string answer_on(const Fd& socket) {
    std::string line;
    for (char letter = 0; TEMP_FAILURE_RETRY(read(socket.get(), &letter, 1)) == 1 && letter != '\n';) line += letter;
    return line.empty() ? "the connection for git over ssh ended without an answer" : line;
}

}  // namespace

int run_git_ssh(const Strings& arguments) {
    const auto call = ssh_call_in(arguments);
    const auto supervisor = connect_abstract(protocol::git_ssh_channel);
    if (!call || !supervisor) return become_own_ssh(arguments);
    fcntl(supervisor->get(), F_SETFL, 0);
    const auto line = call->line();
    // A refusal may have come, and the connection have ended, before this.
    send(supervisor->get(), line.data(), line.size(), MSG_NOSIGNAL);
    const auto answer = answer_on(*supervisor);
    if (answer == protocol::use_own_ssh) return become_own_ssh(arguments);
    if (answer == protocol::ssh_is_open) return relay_streams(*supervisor);
    say(answer);
    return status_of_failed_ssh;
}

}  // namespace berm::guest
