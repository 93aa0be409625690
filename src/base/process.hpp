#pragma once

// This process's environment, and finding, starting and waiting for other programs.

#include <sys/types.h>

#include "base/fd.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Empty where the variable is unset.
std::string environment_variable(const std::string& name);
// Every NAME=VALUE of this process.
Strings environment_entries();
// The array that execve takes. It points into `words`.
std::vector<char*> pointers_to(const Strings& words);
std::optional<Path> find_program(const std::string& name, std::string_view search_path);
// One of berm's other programs, which are installed relative to this one.
Result<Path> find_own_program(const std::string& name);
// As a shell reports it: 128 plus the signal for a killed process.
int shell_status(int wait_status);

// Raises the limit on open files as far as it goes, or puts back what it was: a relay needs two for each connection,
// and programs that use select() need the usual limit.
void raise_descriptor_limit();
void restore_descriptor_limit();

struct Invocation {
    Strings arguments;  // the first is the program's path
    Strings environment;
    Path directory;
};

// A process that is killed and reaped with this object, unless it was waited for.
class Child {
public:
    // `more` become the descriptors from 3 on.
    static Result<Child> spawn(const Invocation& invocation, int input, int output, int errors,
                               const std::vector<int>& more = {});
    // Runs `work` in a copy of this single-threaded process, in new namespaces if `clone_flags` asks.
    static Result<Child> fork(const std::function<int()>& work, unsigned long clone_flags = 0);

    Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
    Child& operator=(Child&&) = delete;
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { kill(); }

    [[nodiscard]] pid_t pid() const { return pid_; }
    int wait();
    void kill();
    // Lets the process live on without this object.
    pid_t release() { return std::exchange(pid_, 0); }

private:
    explicit Child(pid_t pid) : pid_(pid) {}
    pid_t pid_;
};

struct Captured {
    int status = 0;
    std::string output;
    std::string errors;
};

// Work to do while another process is busy.
using Meanwhile = std::function<Result<>()>;

using ChunkHandler = std::function<void(std::string_view)>;

// A program whose output is collected. Several can run at once.
class Capture {
public:
    static Result<Capture> start(const Invocation& invocation, const Fd& input);
    // With a handler, output goes to it instead of the result. Errors go to both.
    Result<Captured> finish(const ChunkHandler& on_output = {}, const ChunkHandler& on_errors = {});
    // One step of `finish`, which waits at most `milliseconds`. False once the program has closed both streams.
    Result<bool> read_more(int milliseconds, const ChunkHandler& on_output, const ChunkHandler& on_errors = {});

private:
    friend class Standby;
    void write_input();

    Capture(Child child, Fd output, Fd errors)
        : child_(std::move(child)), output_(std::move(output)), errors_(std::move(errors)) {}
    Child child_;
    Fd output_;
    Fd errors_;
    Captured captured_;
    Fd input_;  // open while a Standby's input is on its way
    std::string input_bytes_;
    std::size_t written_ = 0;
};

// A program that has been started before its input is known, so that it loads while other work goes on. Loading is
// most of a short run of git. This process must ignore SIGPIPE.
class Standby {
public:
    static Result<Standby> start(const Invocation& invocation);
    Standby(Standby&&) = default;
    Standby& operator=(Standby&&) = delete;
    // A program that was never needed gets an empty input and is waited for. A kill could leave its locks behind.
    ~Standby();

    // Only once.
    Capture give(std::string input);

private:
    Standby(Capture program, Fd input) : program_(std::move(program)), input_(std::move(input)) {}
    Capture program_;
    Fd input_;
};

// A file in memory that holds `bytes`: input that cannot deadlock against output.
Result<Fd> input_of(std::string_view bytes);

}  // namespace berm
