#include "images/compose_program.hpp"

#include "base/loop.hpp"
#include "base/tree.hpp"
#include "images/tools.hpp"

namespace berm::images {
namespace {

constexpr Duration compose_patience = std::chrono::seconds(20);
constexpr Bytes largest_composition = mebibytes(4);
constexpr int most_absent_files = 32;

// What Compose said, without its warnings and without the copy's path.
std::string complaint_in(const Captured& ran, const Path& copy) {
    Strings lines;
    for (const auto line : split(ran.errors, '\n')) {
        if (!mentions(line, "level=warning")) lines.emplace_back(trim(line));
    }
    auto said = join(lines, " ").substr(0, 2000);
    for (auto at = said.find(copy.str()); at != std::string::npos; at = said.find(copy.str()))
        said.erase(at, copy.str().size());
    return said.empty() ? fmt::format("it ended with status {}", ran.status) : said;
}

Strings unset_variables_in(std::string_view errors) {
    Strings names;
    for (const auto line : split(errors, '\n')) {
        const auto name = cut(after(line, "The \\\""), '\\').first;
        if (mentions(line, "variable is not set") && !name.empty() && !contains(names, name)) names.emplace_back(name);
    }
    std::ranges::sort(names);
    return names;
}

}  // namespace

Result<Path> find_compose() {
    const auto users = variable_or("DOCKER_CONFIG", Path(environment_variable("HOME")) / ".docker");
    auto found = find_tool("docker-compose");
    // Compose 1 is a Python script, and prints no JSON.
    if (found && MappedFile::open(*found).value_or(MappedFile{}).bytes().starts_with("#!")) found.reset();
    for (const Path& folder : {users, Path("/usr/local/lib/docker"), Path("/usr/local/libexec/docker"),
                               Path("/usr/lib/docker"), Path("/usr/libexec/docker")}) {
        if (!found) found = find_program("docker-compose", (folder / "cli-plugins").str());
    }
    if (found) return real_path(*found);
    return fail(
        "a Compose file needs Docker Compose 2 or later, but no engine. Install the package docker-compose-v2 "
        "(Ubuntu), "
        "docker-compose (Debian 13, Fedora, Arch, conda-forge) or docker-compose-plugin (Docker's own)");
}

Result<ComposeOutput> run_compose(const ComposeInput& input, const Path& scratch) {
    const auto program = TRY(find_compose());
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    const auto& copy = folder.path();
    const auto top = copy / input.project.relative_to("/");
    for (const auto& file : input.files) TRY(place_file(top / file.path, file.content));

    ToolSandbox sandbox{{confine::HelperRights::Job::runs_programs, confine::system_libraries()}, input.variables};
    append(sandbox.rights.readable, {program, copy});
    append(sandbox.environment, {"HOME=" + environment_variable("HOME"), "PWD=" + top.str()});
    Strings command{program.str(), "--profile=*"};
    for (const auto& file : input.named) command.push_back("--file=" + (top / file).str());
    append(command, {"config", "--format=json"});
    const auto deadline = Clock::now() + compose_patience;
    const auto look = [&] {
        return Clock::now() < deadline ? Result<>{} : fail("Compose has not read it in {}", describe(compose_patience));
    };
    for (int absent = 0;; ++absent) {
        auto ran = TRY(run_tool(command, {}, look, &sandbox));
        if (ran.output.size() > largest_composition.count) return fail("it unfolds to over {}", largest_composition);
        if (ran.status == 0) return ComposeOutput{copy, std::move(ran.output), unset_variables_in(ran.errors)};
        const auto said = complaint_in(ran, copy);
        const auto named = after(said, "env file ");
        const auto file = Path(named.substr(0, named.find(" not found"))).normal();
        if (mentions(said, "required variable"))
            return fail("Compose says: {}. It gets only what `--env NAME=VALUE` gives, and not your .env", said);
        if (!mentions(named, " not found") || absent == most_absent_files) return fail("Compose says: {}", said);
        if (!input.project.contains(file)) return fail("its env_file {} is refused, as a way into the host", file);
        TRY(place_file(top / file.relative_to(input.project), ""));
    }
}

}  // namespace berm::images
