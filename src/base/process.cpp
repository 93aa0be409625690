#include "base/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/system.hpp"

namespace berm {
namespace {

rlimit& original_descriptor_limit() {
    static rlimit original = [] {
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        return limit;
    }();
    return original;
}

}  // namespace

void raise_descriptor_limit() {
    constexpr rlim_t most_on_macos = 10240;  // where the hard limit reads as endless
    const auto hard = original_descriptor_limit().rlim_max;
    const rlimit raised{on_macos ? std::min(hard, most_on_macos) : hard, hard};
    setrlimit(RLIMIT_NOFILE, &raised);
}

void restore_descriptor_limit() {
    setrlimit(RLIMIT_NOFILE, &original_descriptor_limit());
}

std::string environment_variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? value : "";
}

Strings environment_entries() {
    Strings entries;
    for (char* const* entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
}

std::vector<char*> pointers_to(const Strings& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::optional<Path> find_program(const std::string& name, std::string_view search_path) {
    for (const Path folder : split(search_path, ':')) {
        auto program = folder / name;
        if (access(program.c_str(), X_OK) == 0 && !is_folder(program)) return program;
    }
    return std::nullopt;
}

Result<Path> find_own_program(const std::string& name) {
    auto program = TRY(os::own_program()).parent().parent() / "libexec/berm" / name;
    if (access(program.c_str(), X_OK) == 0) return program;
    return fail("{} is not at {}. Install berm again, with `./dev install --prefix DIR`", name, program);
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Result<Child> Child::spawn(const Invocation& invocation, int input, int output, int errors,
                           const std::vector<int>& more) {
    // Each descriptor is first copied to a high number, or placing one could overwrite another that is still to come.
    std::vector<Fd> lifted;
    lifted.reserve(more.size());
    for (const int descriptor : more)
        lifted.push_back(TRY(own(fcntl(descriptor, F_DUPFD_CLOEXEC, 10), "pass a descriptor")));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    for (int number = 3; const auto& descriptor : lifted)
        posix_spawn_file_actions_adddup2(&actions, descriptor.get(), number++);
    if (!invocation.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, invocation.directory.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    pid_t pid = 0;
    const auto& program = invocation.arguments.front();
    const int error = posix_spawn(&pid, program.c_str(), &actions, &attributes,
                                  pointers_to(invocation.arguments).data(), pointers_to(invocation.environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return Child(pid);
    const bool lacks_folder = !invocation.directory.empty() && !is_folder(invocation.directory);
    errno = error;
    return lacks_folder ? system_failure("enter", invocation.directory.str()) : system_failure("run", program);
}

Result<Child> Child::fork(const std::function<int()>& work, unsigned long clone_flags) {
    const long pid = clone_flags == 0 ? ::fork() : os::fork_into(clone_flags);
    TRY(check(pid, "start a process"));
    if (pid != 0) return Child(static_cast<pid_t>(pid));
    // An exception must not unwind into the parent's frames.
    _exit([&]() noexcept { return work(); }());
}

int Child::wait() {
    int status = 0;
    if (const pid_t pid = release(); pid != 0) TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return shell_status(status);
}

void Child::kill() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait();
}

Result<Capture> Capture::start(const Invocation& invocation, const Fd& input) {
    auto output = TRY(make_pipe());
    auto errors = TRY(make_pipe());
    auto child = TRY(Child::spawn(invocation, input.get(), output.writer.get(), errors.writer.get()));
    return Capture(std::move(child), std::move(output.reader), std::move(errors.reader));
}

Result<bool> Capture::read_more(int milliseconds, const ChunkHandler& on_output, const ChunkHandler& on_errors) {
    constexpr std::size_t most_errors = 65536;
    if (!output_ && !errors_) return false;
    std::array<pollfd, 3> watched{{{output_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}, {input_.get(), POLLOUT, 0}}};
    TRY(check(TEMP_FAILURE_RETRY(os::wait_for_any(watched, milliseconds)), "wait for a program"));
    if (watched[2].revents != 0) write_input();
    if (watched[0].revents != 0) {
        const auto chunk = TRY(read_some(output_.get()));
        if (chunk.empty()) output_.close();
        if (on_output) {
            on_output(chunk);
        } else {
            captured_.output += chunk;
        }
    }
    if (watched[1].revents != 0) {
        const auto chunk = TRY(read_some(errors_.get()));
        if (chunk.empty()) errors_.close();
        if (on_errors) on_errors(chunk);
        if (captured_.errors.size() > most_errors) captured_.errors.erase(0, most_errors / 2);
        captured_.errors += chunk;
    }
    return true;
}

Result<Captured> Capture::finish(const ChunkHandler& on_output, const ChunkHandler& on_errors) {
    while (TRY(read_more(-1, on_output, on_errors))) {
    }
    input_.close();
    captured_.status = child_.wait();
    return std::move(captured_);
}

// If the program has gone, its status and its own words say why.
void Capture::write_input() {
    const auto count = write(input_.get(), input_bytes_.data() + written_, input_bytes_.size() - written_);
    if (count > 0) written_ += static_cast<std::size_t>(count);
    if (written_ == input_bytes_.size() || (count < 0 && errno != EAGAIN && errno != EINTR)) input_.close();
}

Result<Standby> Standby::start(const Invocation& invocation) {
    auto input = TRY(make_pipe());
    TRY(set_nonblocking(input.writer));
    return Standby(TRY(Capture::start(invocation, input.reader)), std::move(input.writer));
}

Standby::~Standby() {
    if (input_) best_effort(give({}).finish());
}

Capture Standby::give(std::string input) {
    program_.input_ = std::move(input_);
    program_.input_bytes_ = std::move(input);
    program_.write_input();
    return std::move(program_);
}

}  // namespace berm
