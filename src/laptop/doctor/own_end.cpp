// Checks what a laptop needs: git, ssh, and helpers that work while confined.

#include "base/system.hpp"
#include "base/tree.hpp"
#include "boundary/helper/inspect.hpp"
#include "boundary/import/pack_checker.hpp"
#include "commands/diagnoses.hpp"
#include "laptop/doctor/doctor.hpp"
#include "settings/configuration.hpp"

namespace berm::laptop {
namespace {

Diagnosis diagnosis_of(const char* name, const Result<std::string>& outcome) {
    return {name, outcome ? Diagnosis::Status::ok : Diagnosis::Status::failed,
            outcome ? *outcome : outcome.error().message};
}

Result<std::string> version_of_ssh() {
    const auto program = find_program("ssh", safe_search_path());
    if (!program) return fail("ssh is not on PATH. Install OpenSSH's client");
    const auto ran =
        TRY(TRY(Capture::start({{program->str(), "-V"}, environment_entries(), "/"}, TRY(input_of("")))).finish());
    const auto said = last_lines(ran.errors);
    if (ran.status != 0) return fail("`{} -V` failed: {}. Install OpenSSH's client", *program, said);
    return std::string(cut(said, ',').first);
}

// Puts a made-up commit through the check that a task's work gets.
Result<> try_quarantine(const Host& host) {
    TRY(host.make_data_folder());
    const auto scratch = TRY(ScratchFolder::make_in(host.data / "scratch"));
    const auto shown = TRY(git_to_show(TRY(Git::find("/")).program(), host.home));
    const auto given = scratch.path() / "given";
    TRY(make_folders(given));
    const auto git =
        Git::isolated(shown.program, given).with_settings({{"user.name", "berm"}, {"user.email", "berm@localhost"}});
    TRY(git.run({"init", "--bare", "--template="}));
    const auto tree = TRY(git.run_for_id({"mktree"})).str();
    const auto start = TRY(git.run_for_id({"commit-tree", tree}, "start"));
    const auto tip = TRY(git.run_for_id({"commit-tree", tree, "-p", start.str()}, "work")).str();
    const auto checker = TRY(PackChecker::start(shown, scratch.path() / "quarantine", {given / "objects"}, start, ""));
    TRY(write_file(checker.pack(), TRY(git.run({"pack-objects", "--stdout"}, tip + "\n"))));
    TRY(checker.check({checker.pack(), start.str(), {tip}, {start.str()}}));
    return {};
}

Result<std::string> try_helpers(const Host& host) {
    TRY(inspect_toml("checked = true\n", "a sample"));
    TRY(try_quarantine(host));
    return fmt::format("they read a file and checked a commit, confined by {}", on_macos ? "macOS's sandbox" : "Linux");
}

}  // namespace

Diagnoses examine_laptop(const Host& host) {
    Diagnoses found{cli::examine_git()};
    const bool has_git = !cli::has_failure(found);
    found.push_back(diagnosis_of("ssh", version_of_ssh()));
    if (has_git) found.push_back(diagnosis_of("helpers", try_helpers(host)));
    if (const auto settings = Configuration::load(host, "/", std::nullopt, {}); !settings)
        found.push_back(diagnosis_of("settings", Failure(settings.error())));
    return found;
}

}  // namespace berm::laptop
