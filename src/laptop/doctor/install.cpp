#include "laptop/doctor/install.hpp"

#include <fcntl.h>

#include "base/system.hpp"
#include "laptop/ssh.hpp"
#include "remote/greeting.hpp"

namespace berm::laptop {
namespace {

constexpr std::string_view facts_mark = "berm-facts ";

// Takes the tarball's size, the release, and the line with which that release greets a laptop.
constexpr std::string_view install_script = R"sh(set -eu
umask 022
refuse() { echo "$*" >&2; exit 1; }
releases=$HOME/.local/lib/berm
mkdir -p "$releases" "$HOME/.local/bin"
find "$releases" -maxdepth 1 -name ".partial-*" -mmin +1440 -exec rm -rf {} +
draft=$(mktemp -d "$releases/.partial-XXXXXX")
link=$HOME/.local/bin/.berm-${draft##*-}
tidy() { rm -rf "$draft" "$link"; }
trap tidy EXIT
trap "exit 1" HUP PIPE TERM
cat >"$draft/package"
test "$(wc -c <"$draft/package")" -eq "$1" || refuse "the tarball did not arrive whole"
mkdir "$draft/new"
tar -xzf "$draft/package" -C "$draft/new" --strip-components=1 --no-same-owner --no-same-permissions
test -f "$draft/new/bin/berm" -a -f "$draft/new/libexec/berm/berm-guest" || refuse "it is not a tarball of berm for a rig"
found=$("$draft/new/bin/berm" --version) || refuse "its berm does not start there. A tarball needs the right processor, and glibc 2.31"
"$draft/new/bin/berm" serve none 2>&1 | grep -qxF "$3" || refuse "it holds $found, which is not the build that is on the laptop"
place=$releases/$2-${draft##*-}
mv -T "$draft/new" "$place"
sync -f "$place" || sync
ln -s "$place/bin/berm" "$link"
mv -fT "$link" "$HOME/.local/bin/berm")sh";

// Every shell, fish and csh too, passes one line in single quotes on as it is, if the line has no backslash or "!".
std::string for_any_shell(std::string_view script, std::string_view arguments = {}) {
    const auto lines = split(script, '\n');
    return fmt::format("sh -c '{}' sh {}", join({lines.begin(), lines.end()}, "; "), arguments);
}

Result<Captured> run_there(const Host& host, const std::string& rig, const std::string& script, const Fd& input) {
    constexpr std::size_t most_output = 256 << 10;
    constexpr int ssh_failed = 255;
    auto ssh = TRY(Capture::start(TRY(ssh_to(host, rig, script)), input));
    std::string output;
    while (TRY(ssh.read_more(-1, [&](std::string_view chunk) { output += chunk; }))) {
        if (output.size() > most_output) return fail("a login on {} prints without end. Mend its profile", rig);
    }
    auto ran = TRY(ssh.finish());
    if (ran.status == ssh_failed) return fail("ssh to {} failed: {}", rig, last_lines(ran.errors));
    ran.output = std::move(output);
    return ran;
}

// The rest of the line that `start` begins. A login may have printed anything before it.
std::string line_after(const std::string& output, std::string_view start) {
    constexpr std::size_t longest = 60;
    return std::string(trim(cut(after(output, start), '\n').first).substr(0, longest));
}

std::vector<std::uint64_t> numbers_in(std::string_view release, std::string_view protocol) {
    std::vector<std::uint64_t> numbers;
    for (const auto part : split(release, '.')) numbers.push_back(parse_unsigned(part).value_or(0));
    numbers.push_back(parse_unsigned(protocol).value_or(0));
    return numbers;
}

}  // namespace

bool RigFacts::is_in_step() const {
    return release + "/" + protocol == remote::own_version();
}

bool RigFacts::is_newer() const {
    const auto own = remote::own_version();
    const auto [own_release, own_protocol] = cut(own, '/');
    return numbers_in(release, protocol) > numbers_in(own_release, own_protocol);
}

std::string RigFacts::description() const {
    if (release.empty()) return "has no berm";
    if (is_in_step()) return "has berm " + release;
    if (protocol.empty()) return fmt::format("has berm {}, which cannot serve a laptop", release);
    if (release == BERM_VERSION) return "has another build of berm " + release;
    return fmt::format("has berm {}, and this is {}", release, BERM_VERSION);
}

Result<RigFacts> ask_about(const Host& host, const std::string& rig) {
    const auto ask = [&](const std::string& script) -> Result<std::string> {
        return "\n" + TRY(run_there(host, rig, script, TRY(input_of("")))).output;
    };
    const auto uname =
        line_after(TRY(ask(for_any_shell(fmt::format("echo {}$(uname -s -m)", facts_mark)))), facts_mark);
    if (uname.empty()) return fail("a login on {} cannot run sh. The rig must be a Linux machine with a shell", rig);
    const auto [system, machine] = cut(uname, ' ');
    const auto version =
        line_after(TRY(ask(berm_on_rig(fmt::format("{} none", remote::serve_word)))), remote::greeting);
    const auto [release, protocol] = cut(version, '/');
    RigFacts facts{std::string(system), std::string(machine), std::string(release), std::string(protocol)};
    if (!version.empty()) return facts;
    facts.release = line_after(TRY(ask(berm_on_rig("--version"))), "\nberm ");
    return facts;
}

Result<Path> find_package(const RigFacts& facts, const std::optional<std::string>& named) {
    if (facts.system != "Linux" || (facts.machine != "x86_64" && facts.machine != "aarch64"))
        return fail("It is {} on {}, and a rig must be Linux on x86_64 or aarch64", facts.system, facts.machine);
    const auto name = fmt::format("berm-{}-linux-{}.tar.gz", BERM_VERSION, facts.machine);
    if (named && !is_folder(*named)) return real_path(*named);
    // Never the current folder, which may be a stranger's project.
    const auto folder = named ? Path(*named) : TRY(os::own_program()).parent().parent() / "share/berm/rigs";
    if (auto found = real_path(folder / name)) return found;
    return fail("It needs {}, which is not in {}. Name that file with --package; `./dev package {}` makes it", name,
                folder, facts.machine);
}

Result<> install_on(const Host& host, const std::string& rig, const Path& package) {
    const auto file = TRY(open_file(package, O_RDONLY | O_NONBLOCK));
    const auto status = status_of(file, "").value_or(FileStatus{});
    if (!S_ISREG(status.st_mode)) return fail("{} is not a file", package);
    const auto arguments =
        fmt::format("{} {} '{}{}'", status.st_size, BERM_VERSION, remote::greeting.substr(1), remote::own_version());
    const auto ran = TRY(run_there(host, rig, for_any_shell(install_script, arguments), file));
    if (ran.status == 0) return {};
    return fail("{} was not installed, and nothing has changed: {}", package.name(), last_lines(ran.errors));
}

}  // namespace berm::laptop
