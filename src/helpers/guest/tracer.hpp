#pragma once

// Uses ptrace in place of seccomp notification where the kernel has none, as under gVisor. Every process of a command
// is traced, so no debugger can trace it too.

#include <linux/seccomp.h>

#include <map>
#include <set>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "helpers/guest/started_program.hpp"

namespace berm::guest {

class Tracer {
public:
    // Called in the command's process. Returns once `adopt` has had the gate's other end.
    static Result<> submit(const Fd& gate);
    void adopt(const Fd& gate, Strings typed_command);

    // Takes what waitpid said of a stopped thread. One that is about to exec stays stopped, until `answer`.
    std::optional<seccomp_notif> take_stop(pid_t thread, int status);
    void forget(pid_t thread);
    // Lets the exec go on, or fails it, having made the thread write the line to its own standard error. A
    // StartedProgram exits instead.
    void answer(pid_t thread, int error, const std::string& line = {});
    // SIGCONT does not wake a traced process. `target` is as for kill.
    void wake(pid_t target);
    // Call this before the marks of end_of_input.hpp are typed. Every call is watched until they have been read, or
    // the session has ended.
    void expect_end_marks(pid_t session, unsigned count);
    [[nodiscard]] Strings typed_command_of(pid_t thread) const;

private:
    struct Telling {
        Registers registers;
        int error = 0;
        std::uint64_t place = 0;
        std::vector<long> overwritten;
        bool must_exit = false;  // it has no caller left to give the error to
    };

    std::optional<seccomp_notif> take_call(pid_t thread);
    std::optional<seccomp_notif> take_exec(pid_t thread);
    void go_on_telling(pid_t thread);
    void look_for_end_mark(pid_t thread);
    void resume(pid_t thread, long signal = 0) const;

    std::set<pid_t> known_;
    std::set<pid_t> stopped_;
    std::map<pid_t, unsigned> unread_marks_;  // by session
    std::map<pid_t, Strings> typed_;
    std::map<pid_t, Telling> telling_;
    // Where an exec is judged once it is done: the count of its arguments until then, and the program afterwards.
    std::map<pid_t, std::size_t> starting_;
    std::map<pid_t, StartedProgram> started_;
};

}  // namespace berm::guest
