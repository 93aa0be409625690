#include "images/tools.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <span>

#include "base/tree.hpp"
#include "boundary/git/git.hpp"

namespace berm::images {
namespace {

Result<std::string> read_back(const Fd& file) {
    TRY(check(lseek(file.get(), 0, SEEK_SET), "read a program's output"));
    return read_all(file.get());
}

}  // namespace

std::optional<Path> find_tool(const std::string& name) {
    return find_program(name, safe_search_path());
}

Path variable_or(const char* name, const Path& usual) {
    const Path named = environment_variable(name);
    return named.is_absolute() ? named : usual;
}

Result<Captured> run_tool(const Strings& command, const Fd& input, const std::function<Result<>()>& look,
                          const ToolSandbox* sandbox) {
    const auto nothing = TRY(input_of(""));
    const auto output = TRY(input_of(""));
    const auto errors = TRY(input_of(""));
    const auto search_path = safe_search_path();
    auto child = TRY(Child::fork([&] {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2((input ? input : nothing).get(), STDIN_FILENO);
        dup2(output.get(), STDOUT_FILENO);
        dup2(errors.get(), STDERR_FILENO);
        if (sandbox != nullptr) {
            close_all_except({});
            const auto confined = confine::confine_helper(sandbox->rights);
            if (confined)
                execve(command.front().c_str(), pointers_to(command).data(), pointers_to(sandbox->environment).data());
            best_effort(write_all(STDERR_FILENO, confined ? system_failure("run", command.front()).value().message
                                                          : confined.error().message));
            return 127;
        }
        // An engine's client starts helpers by name.
        setenv("PATH", search_path.c_str(), 1);
        if (chdir("/") == 0) execv(command.front().c_str(), pointers_to(command).data());
        return 127;
    }));
    const auto handle = TRY(own(syscall(SYS_pidfd_open, child.pid(), 0), "watch", command.front()));
    while (!wait_for(handle.get(), POLLIN, 100)) {
        if (look) TRY(look());
    }
    const int status = child.wait();
    return Captured{status, TRY(read_back(output)), TRY(read_back(errors))};
}

Result<std::string> output_of(const Strings& command, const std::function<Result<>()>& look,
                              const ToolSandbox* sandbox) {
    auto ran = TRY(run_tool(command, {}, look, sandbox));
    if (ran.status == 0) return std::move(ran.output);
    const auto lines = split(ran.errors, '\n');
    const auto last = std::span(lines).last(std::min<std::size_t>(lines.size(), 4));
    auto said = join({last.begin(), last.end()}, " | ");
    // skopeo writes a line of its log.
    if (const auto at = said.rfind(" msg="); at != std::string::npos) said.erase(0, at + 5);
    // It opens so whatever went wrong, and that reads like a mistyped name.
    if (mentions(said.substr(0, 30), "Error parsing image name")) {
        said = std::string(after(said, R"(\": )"));
        if (said.ends_with('"')) said.pop_back();
    }
    return fail("{} ended with status {}: {}", Path(command.front()).name(), ran.status, said.substr(0, 1000));
}

Bytes size_of(const Path& folder) {
    Bytes size;
    walk_tree(open_file(folder, O_RDONLY | O_DIRECTORY).value_or(Fd()),
              [&](const std::string& /*name*/, const FileStatus& status) { size.count += status.st_size; });
    return size;
}

}  // namespace berm::images
