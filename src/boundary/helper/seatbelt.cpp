#include "boundary/helper/seatbelt.hpp"

#include <sys/resource.h>

#include "base/process.hpp"
#include "base/system.hpp"

namespace berm::confine {
namespace {

// Whatever is not named is refused: the network, the system's services, and other processes.
constexpr std::string_view rules_for_all = R"((version 1)
(deny default)
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version"))
)";
// The loader opens "/", and git looks at each folder on the way to its own.
constexpr std::string_view rules_for_programs = R"((allow process-fork)
(allow process-exec)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/null") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-write-data (literal "/dev/null"))
)";

}  // namespace

Result<SeatbeltProfile> seatbelt_profile(const HelperRights& rights) {
    const bool runs_programs = rights.job == HelperRights::Job::runs_programs;
    if (!runs_programs && rights.job != HelperRights::Job::computes) return fail("this helper cannot run on macOS");
    SeatbeltProfile profile{std::string(rules_for_all)};
    if (runs_programs) profile.rules += rules_for_programs;
    if (!runs_programs && !rights.readable.empty()) profile.rules += "(allow file-read-metadata)\n";
    const auto allow = [&](std::string_view operations, const Path& path) {
        // The kernel judges a path with its links resolved, and /tmp and /var are links.
        const auto real = real_path(path);
        if (!real) return;
        const auto name = fmt::format("PATH_{}", profile.parameters.size() / 2);
        profile.rules += fmt::format("(allow {} (subpath (param \"{}\")))\n", operations, name);
        append(profile.parameters, {name, real->str()});
    };
    for (const auto& path : rights.readable) allow("file-read*", path);
    for (const auto& path : rights.writable) allow("file-read* file-write*", path);
    return profile;
}

#ifdef __APPLE__
// Apple ships no header for this, though browsers have long relied on it.
extern "C" int sandbox_init_with_parameters(const char* rules, std::uint64_t flags, const char* const* parameters,
                                            char** error);

Result<> confine_helper(const HelperRights& rights) {
    const auto profile = TRY(seatbelt_profile(rights));
    const rlimit no_core_dump{};
    TRY(check(setrlimit(RLIMIT_CORE, &no_core_dump), "protect a helper's memory"));
    char* error = nullptr;
    if (sandbox_init_with_parameters(profile.rules.c_str(), 0, pointers_to(profile.parameters).data(), &error) != 0)
        return fail("macOS would not confine a helper: {}. berm cannot run inside another sandbox",
                    error != nullptr ? error : "it gave no reason");
    if (open_file("/Users", O_RDONLY | O_DIRECTORY)) return fail("macOS left a helper free to list /Users");
    return {};
}

// Not all of /System, since every file of the user's is also beneath /System/Volumes/Data.
std::vector<Path> system_libraries() {
    return {"/usr",
            "/bin",
            "/System/Library",
            "/System/Cryptexes",
            "/System/Volumes/Preboot/Cryptexes",
            "/private/var/db/dyld",
            "/Library/Apple",
            "/Library/Developer/CommandLineTools",
            "/opt/homebrew",
            "/opt/local",
            "/nix/store"};
}
#endif

}  // namespace berm::confine
