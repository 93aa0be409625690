#include "helpers/guest/sudo.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/console.hpp"
#include "base/process.hpp"
#include "boundary/kernel/seccomp.hpp"

namespace berm::guest {
namespace {

struct SudoOrder {
    std::string letters;  // the options, by their short names
    std::string user = "root";
    std::string directory;
    Strings command;
};

constexpr std::string_view letters_with_value = "CDgpRrTtUu";

// The other long options change nothing here.
char letter_of(std::string_view long_name) {
    const auto names = field_of(
        "user u\ngroup g\nprompt p\nchdir D\nlogin i\nshell s\nbackground b\nlist l\nvalidate v\nversion V\n"
        "reset-timestamp k\nremove-timestamp K\n",
        long_name);
    return names.empty() ? 'E' : names.front();
}

SudoOrder order_of(const Strings& arguments) {
    SudoOrder order;
    auto word = arguments.begin();
    const auto take = [&](char letter, std::string_view attached) {
        order.letters += letter;
        if (!contains(letters_with_value, letter)) return false;
        const auto value = attached.empty() && word != arguments.end() ? *word++ : std::string(attached);
        if (letter == 'u') order.user = value;
        if (letter == 'D') order.directory = value;
        return true;
    };
    while (word != arguments.end() && (word->starts_with('-') || contains(cut(*word, '/').first, '='))) {
        const std::string_view option = *word++;
        if (option == "--") break;
        if (const auto [name, value] = cut(option, '='); !option.starts_with('-')) {
            setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
        } else if (option.starts_with("--")) {
            take(letter_of(name.substr(2)), value);
        } else {
            for (std::size_t at = 1; at < option.size() && !take(option[at], option.substr(at + 1));) ++at;
        }
    }
    order.command.assign(word, arguments.end());
    return order;
}

Result<> become(const SudoOrder& order) {
    if (!order.directory.empty()) TRY(check(chdir(order.directory.c_str()), "enter", order.directory));
    setenv("SUDO_USER", environment_variable("USER").c_str(), 1);
    for (const char* name : {"USER", "LOGNAME"}) setenv(name, order.user.c_str(), 1);
    // dpkg wants the system's own programs within reach.
    setenv("PATH", (environment_variable("PATH") + ":/usr/local/sbin:/usr/sbin:/sbin").c_str(), 1);
    // The sandbox's one user stands for every other.
    if (geteuid() == 0 || (order.user != "root" && order.user != "#0")) return {};
    return confine::pretend_to_be_root();
}

}  // namespace

int run_as_sudo(const Strings& arguments) {
    auto order = order_of(arguments);
    const auto has_any = [&](const char* letters) { return order.letters.find_first_of(letters) != std::string::npos; };
    if (has_any("lvV") || (has_any("kK") && order.command.empty())) return 0;
    if (has_any("is") && order.command.empty()) order.command = {"/bin/sh"};
    const auto ready = order.command.empty() ? Result<>(fail("give a command")) : become(order);
    if (!ready) {
        say("sudo: " + ready.error().message);
        return 1;
    }
    if (has_any("b") && fork() > 0) return 0;
    execvp(order.command.front().c_str(), pointers_to(order.command).data());
    say("sudo: " + system_failure("run", order.command.front()).value().message);
    return 1;
}

}  // namespace berm::guest
