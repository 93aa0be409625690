// berm-results PROJECT: parses the test reports that come as frames on its standard input, and prints the results. It
// can open no file and start no program. PROJECT is only the path to take out of tests' names.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "confine/landlock.hpp"
#include "confine/privileges.hpp"
#include "confine/seccomp.hpp"
#include "protocol/frames.hpp"
#include "reports/report_lines.hpp"
#include "results/clean_room_report.hpp"
#include "results/names.hpp"

namespace {

using namespace berm;

Result<std::vector<protocol::ReportPiece>> receive_files() {
    std::vector<protocol::ReportPiece> files;
    protocol::FrameReader frames;
    for (auto bytes = TRY(read_some(STDIN_FILENO)); !bytes.empty(); bytes = TRY(read_some(STDIN_FILENO))) {
        frames.feed(bytes);
        while (auto message = TRY(frames.next())) {
            auto* piece = std::get_if<protocol::ReportPiece>(&*message);
            if (piece == nullptr || (piece->name.empty() && files.empty())) return fail("a report came out of turn");
            if (piece->name.empty()) {
                files.back().bytes += piece->bytes;
            } else {
                files.push_back(std::move(*piece));
            }
        }
    }
    return files;
}

Result<TestReport> parse_confined(const Path& project) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close_inherited();
    if (geteuid() == 0) TRY(confine::drop_capabilities(confine::Keep::nothing));
    TRY(confine::filter_system_calls({.starts_no_programs = true}));
    if (confine::landlock_abi() != 0) TRY(confine::restrict_paths({.canary = "/proc/self/status"}));
    // This rules out sockets too, and holds on a kernel without Landlock.
    const rlimit none{};
    TRY(check(setrlimit(RLIMIT_NOFILE, &none), "give up new descriptors"));
    return results::report_of(TRY(receive_files()), project);
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 2) {
        say("berm-results is started by berm. Try `berm verify --start`");
        return 2;
    }
    const auto report = parse_confined(arguments[1]);
    print(report_as_lines(report ? *report : TestReport{.problem = results::bounded(report.error().message)}));
    return report ? 0 : 1;
}
