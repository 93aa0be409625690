#include "helpers/build/step.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "boundary/plan.hpp"
#include "helpers/build/lent_files.hpp"
#include "helpers/build/step_root.hpp"

namespace berm::build {
namespace {

Path variables_file() {
    return Path(work_folder) / "variables";
}

// Gains a byte when a step begins, and loses it when the step has passed.
Path unfinished_file() {
    return Path(work_folder) / "unfinished";
}

Strings texts_at(const Json& value, std::string_view pointer) {
    Strings texts;
    for (const auto& item : array_at(value, pointer)) texts.push_back(text_at(item, ""));
    return texts;
}

confine::Owner user_of(const Json& spec) {
    return {static_cast<uid_t>(number_at(spec, "/process/user/uid")),
            static_cast<gid_t>(number_at(spec, "/process/user/gid"))};
}

std::string home_of(uid_t user) {
    const auto accounts = contents_of("/etc/passwd");
    for (const auto line : split(accounts, '\n')) {
        const auto id = cut(cut(cut(line, ':').second, ':').second, ':').first;
        const auto before_shell = line.substr(0, line.rfind(':'));
        if (parse_unsigned(id) == user) return std::string(before_shell.substr(before_shell.rfind(':') + 1));
    }
    return "/";
}

// The step's user is the sandbox's one user under another number. The step gets a task's own filter back, so only
// Buildah and this program can mount or make user namespaces.
Result<> confine_step(confine::Owner user) {
    TRY(confine::become_user(user, {}));
    TRY(confine::drop_capabilities(confine::Keep::administer_machine));
    TRY(confine::filter_system_calls({}));
    return user.uid == 0 ? confine::pretend_to_be_root() : Result<>{};
}

// Returns only on failure.
Result<> become_step(const Json& spec, std::string_view saved_variables) {
    clearenv();
    auto variables = split(saved_variables, '\0');
    const auto own = texts_at(spec, "/process/env");
    variables.insert(variables.end(), own.begin(), own.end());
    for (const auto entry : variables) {
        const auto [name, value] = cut(entry, '=');
        setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
    }
    setenv("PATH", usual_path_of_images, 0);
    const auto user = user_of(spec);
    if (environment_variable("HOME").empty()) setenv("HOME", home_of(user.uid).c_str(), 1);
    // The real sudo needs a second user id.
    if (user.uid != 0 && find_program("sudo", environment_variable("PATH")))
        setenv("PATH", fmt::format("{}:{}", Path(sudo_in_step).parent(), environment_variable("PATH")).c_str(), 1);
    const auto directory = text_at(spec, "/process/cwd");
    TRY(make_folders(directory));
    TRY(check(chdir(directory.c_str()), "enter", directory));
    TRY(confine_step(user));
    const auto command = texts_at(spec, "/process/args");
    if (command.empty()) return fail("the step has no command");
    // Buildah's pipe never ends, so a step that asks a question would wait for ever.
    const auto no_input = TRY(input_of(""));
    TRY(check(dup2(no_input.get(), STDIN_FILENO), "end the step's input"));
    close_all_except({});
    return check(execvp(command.front().c_str(), pointers_to(command).data()), "run", command.front());
}

// A step has no PID namespace of its own, since /proc cannot be mounted anew here. Its mount namespace tells its
// processes from the others.
void end_other_processes() {
    const auto own = read_link("/proc/self/ns/mnt").value_or("none");
    for (bool has_more = true; has_more;) {
        has_more = false;
        for (const auto& name : names_in("/proc")) {
            const auto process = static_cast<pid_t>(parse_unsigned(name).value_or(0));
            if (process > 1 && process != getpid() && read_link(Path("/proc") / name / "ns/mnt").value_or("") == own)
                has_more = kill(process, SIGKILL) == 0 || has_more;
        }
    }
}

Result<int> run_step(const Json& spec) {
    const auto unfinished = TRY(open_file(unfinished_file(), O_WRONLY | O_CREAT | O_APPEND));
    const auto earlier = status_of(unfinished, "").value_or(FileStatus{}).st_size;
    TRY(write_all(unfinished.get(), "+"));
    const auto variables = TRY(read_file(variables_file()));
    const auto authority = gateways_authority();
    StepRoot root;
    TRY(root.enter(spec));
    const LentFiles lent(authority);
    auto step = TRY(Child::fork([&] {
        say(become_step(spec, variables).error().message);
        return exit_status::not_found;
    }));
    const int status = step.wait();
    end_other_processes();
    if (status == 0) TRY(check(ftruncate(unfinished.get(), earlier), "note the step's end"));
    return status;
}

std::string value_after(const Strings& arguments, std::string_view option) {
    const auto found = std::ranges::find(arguments, option);
    return arguments.end() - found >= 2 ? *(found + 1) : "";
}

}  // namespace

Result<> save_variables_for_steps() {
    auto entries = environment_entries();
    // These describe the host's system or the sandbox's home.
    std::erase_if(entries, [](const std::string& entry) {
        return contains(split("PATH HOME USER LOGNAME SHELL PWD OLDPWD SHLVL _", ' '), cut(entry, '=').first);
    });
    if (exists("/etc/berm/java-cacerts"))
        entries.emplace_back("JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=/etc/berm/java-cacerts");
    return write_file(variables_file(), join(entries, std::string(1, '\0')));
}

// A step starts at `create`, and Buildah learns of its end by waiting for it. So the other calls have nothing to do.
Result<int> play_runtime(const Strings& arguments) {
    if (contains(arguments, "state")) print("{\"status\": \"running\"}\n");
    if (!contains(arguments, "create")) return 0;
    const auto spec = parse_json(TRY(read_file(Path(value_after(arguments, "--bundle")) / "config.json")));
    if (!spec) return fail("Buildah's description of the step is not JSON");
    auto keeper = TRY(Child::fork([&] {
        const auto status = run_step(*spec);
        if (!status) say(status.error().message);
        return status.value_or(exit_status::berm_failed);
    }));
    TRY(write_file(value_after(arguments, "--pid-file"), std::to_string(keeper.pid())));
    keeper.release();
    return 0;
}

Result<> check_that_steps_passed() {
    if (contents_of(unfinished_file()).empty()) return {};
    return fail("a RUN step failed, though Buildah went on");
}

}  // namespace berm::build
