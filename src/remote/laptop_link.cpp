#include "remote/laptop_link.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/message_filter.hpp"
#include "base/system.hpp"
#include "remote/owner.hpp"

namespace berm::remote {
namespace {

struct Caller {
    const Laptop* laptop = nullptr;
    pid_t process = 0;
    bool sends_input = false;
};

Caller& caller() {
    static Caller one;
    return one;
}

Failure laptop_is_lost() {
    return Failure(Error{"the link to the laptop was lost", EPIPE});
}

// The user knows the project's files by their paths on the laptop.
std::string with_laptops_paths(std::string text) {
    const auto root = root_of_caller().str();
    const auto lent = root + "/.berm-lent/files/";  // as in settings/lent.hpp; an item's name follows
    for (std::size_t at = 0; !root.empty() && (at = text.find(root + "/", at)) != std::string::npos;) {
        const auto end =
            text.compare(at, lent.size(), lent) == 0 ? text.find('/', at + lent.size()) : std::string::npos;
        text.erase(at, end == std::string::npos ? root.size() : end - at);
    }
    return text;
}

}  // namespace

Path root_of_caller() {
    return caller().laptop != nullptr ? caller().laptop->root : Path();
}

Result<> Laptop::send(const protocol::FromRig& message) const {
    link.send(message);
    return link.flush(protocol::for_ever);
}

Result<protocol::ToRig> Laptop::receive() const {
    auto message = link.receive(protocol::for_ever);
    if (!message && message.error().code == EPIPE) return laptop_is_lost();
    if (const auto* refused = message ? std::get_if<protocol::Refused>(&*message) : nullptr)
        return Failure(Error{refused->reason, refused->is_answer ? answer_is_no : 0});
    return message;
}

void set_laptop(Laptop& laptop) {
    caller() = {&laptop, getpid()};
    set_message_filter(with_laptops_paths);
}

const Laptop* laptop() {
    return caller().laptop != nullptr && caller().process == getpid() ? caller().laptop : nullptr;
}

void ask_for_input() {
    if (laptop() != nullptr && !std::exchange(caller().sends_input, true))
        best_effort(laptop()->send(protocol::WantsInput{}));
}

Result<std::string> read_input() {
    ask_for_input();
    if (laptop() != nullptr) {
        std::array<pollfd, 2> watched{{{STDIN_FILENO, POLLIN, 0}, {laptop()->socket, 0, 0}}};
        while (os::wait_for_any(watched, -1) < 0 && errno == EINTR) {
        }
        if (watched[0].revents == 0) return laptop_is_lost();
    }
    return read_some(STDIN_FILENO);
}

}  // namespace berm::remote
