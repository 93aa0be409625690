// Linked into each program of the sanitized build, and of no other. Most of them have /dev/null as their standard
// error, close every descriptor and may open no file, so they report into a file that they map at their start. It
// begins with the count of the bytes that follow.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string_view>

namespace {

struct Reports {
    std::atomic<std::uint64_t> used;
    std::array<char, 1 << 20> text;
};

Reports* reports = nullptr;

// The guest cannot see the file, so berm holds it open and hands it over. The number is clear of berm's own.
constexpr int held_descriptor = 1000;
constexpr std::string_view program = BERM_PROGRAM_NAME;

int open_reports() {
    if (program == "berm-guest" && fcntl(held_descriptor, F_GETFD) == 0) return held_descriptor;
    const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const auto path = folder / (program == "berm" ? "../libexec/berm" : ".") / "sanitizer-reports";
    return open(path.c_str(), O_RDWR | O_CLOEXEC);
}

[[gnu::constructor(101)]] void map_reports() {
    const int file = open_reports();
    // Some tests run a copy of berm by itself. Its standard error is heard, and a guest of its own would not start.
    if (file < 0 && program == "berm") return;
    // So is that of a guest that stands in front of a test runner.
    if (file < 0 && program == "berm-guest" && getpid() != 1) return;
    void* mapped = mmap(nullptr, sizeof(Reports), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED || (program == "berm" && dup3(file, held_descriptor, O_CLOEXEC) < 0)) {
        std::perror(BERM_PROGRAM_NAME ": cannot open sanitizer-reports, so a report could be lost");
        _exit(1);
    }
    close(file);
    reports = static_cast<Reports*>(mapped);
}

}  // namespace

extern "C" {

// The leak check needs ptrace and an orderly exit. A 2 keeps the handler when a program resets its signals.
const char* __asan_default_options() {
    return "detect_leaks=0:detect_stack_use_after_return=1:quarantine_size_mb=16:"
           "handle_segv=2:handle_sigbus=2:handle_sigfpe=2:handle_sigill=2:handle_abort=2";
}

const char* __ubsan_default_options() {
    return "print_stacktrace=1";
}

void __sanitizer_on_print(const char* printed) {
    if (reports == nullptr) return;
    const std::string_view text = printed;
    const auto start = reports->used.fetch_add(text.size());
    if (start < reports->text.size()) text.copy(&reports->text[start], reports->text.size() - start);
}

int __real_execve(const char* path, char* const* arguments, char* const* environment);

int __wrap_execve(const char* path, char* const* arguments, char* const* environment) {
    if (std::string_view(arguments[0]) == "berm-guest") fcntl(held_descriptor, F_SETFD, 0);
    return __real_execve(path, arguments, environment);
}

int __real_close_range(unsigned first, unsigned last, int flags);

// A rig's berm closes every descriptor in the child that runs the command, and that child starts a guest.
int __wrap_close_range(unsigned first, unsigned last, int flags) {
    constexpr unsigned held = held_descriptor;
    if (program != "berm" || flags != 0 || held < first || held > last) return __real_close_range(first, last, flags);
    if (first < held && __real_close_range(first, held - 1, 0) != 0) return -1;
    return held < last ? __real_close_range(held + 1, last, 0) : 0;
}
}
