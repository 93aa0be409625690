#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "cli/doctor/doctor.hpp"

namespace berm::cli::doctor {
namespace {

constexpr const char* installed_profile = "/etc/apparmor.d/berm";

Result<> run_as_root(Strings command, std::string_view input) {
    if (geteuid() != 0) {
        const auto sudo = find_program("sudo", safe_search_path());
        if (!sudo) return fail("this needs root, and there is no sudo. Run `berm doctor --fix` as root");
        command.insert(command.begin(), {sudo->str(), "--"});
    }
    say("running " + shell_words(command));
    const auto file = TRY(input_of(input));
    if (TRY(Child::spawn({command, environment_entries(), "/"}, file.get(), STDERR_FILENO, STDERR_FILENO)).wait() == 0)
        return {};
    return fail("`{}` failed, so the profile is not in force", shell_words(command));
}

}  // namespace

Result<bool> fix_apparmor() {
    if (trim(contents_of("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")) != "1") {
        say("AppArmor does not restrict user namespaces here, so there is nothing to fix");
        return false;
    }
    const auto prefix = TRY(real_path("/proc/self/exe")).parent().parent();
    if (prefix.str().find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+") !=
        std::string::npos)
        return fail("a profile cannot name {}. Install berm in a folder with a plainer name", prefix);
    const auto parser = find_program("apparmor_parser", "/usr/sbin:/sbin");
    if (!parser) return fail("apparmor_parser is not installed. Install the package apparmor");
    auto profile = TRY(read_file(prefix / "share/berm/berm.apparmor"));
    constexpr std::string_view blank = "@PREFIX@";
    for (auto at = profile.find(blank); at != std::string::npos; at = profile.find(blank))
        profile.replace(at, blank.size(), prefix.str());
    TRY(run_as_root(
        {"/bin/sh", "-c",
         fmt::format("umask 022; cat > {0} && {1} -r {0} || {{ rm -f {0}; exit 1; }}", installed_profile, *parser)},
        profile));
    say(fmt::format("installed {}. It holds from berm's next start: run `berm doctor` again", installed_profile));
    return true;
}

}  // namespace berm::cli::doctor
