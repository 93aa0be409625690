#include "helpers/inspect/stacks.hpp"

#include "base/git_text.hpp"
#include "settings/path_presets.hpp"
#include "toml/packed.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_subprojects = 6;
constexpr std::size_t most_test_places = 20;
constexpr std::size_t most_submodules = 100;

// A stack whose commands are the same for every project.
std::optional<Stack> fixed_stack(const ProjectFiles& files, const std::string& name) {
    const auto field = [&](std::string_view key) {
        return stack_presets().values(fmt::format("fixed.{}.{}", name, key));
    };
    if (!files.has(field("mark").front())) return std::nullopt;
    return Stack{.family = field("family").front(),
                 .name = name,
                 .setup = field("setup"),
                 .suites = field("verify"),
                 .allow = field("allow"),
                 .has_tests = !files.matching(field("tests").front()).empty()};
}

bool any_has_tests(const std::vector<Stack>& found) {
    return std::ranges::any_of(found, &Stack::has_tests);
}

// One of each family: the first that has tests, or else the first.
std::vector<Stack> stacks_in(const ProjectFiles& files) {
    const auto ci = ci_jobs(files);
    std::vector<Stack> found;
    const auto add = [&](std::optional<Stack> stack) {
        if (!stack) return;
        const auto akin = std::ranges::find(found, stack->family, &Stack::family);
        if (akin == found.end()) {
            found.push_back(std::move(*stack));
        } else if (!akin->has_tests && stack->has_tests) {
            *akin = std::move(*stack);
        }
    };
    for (const auto& stack : {node_stack(files, ci), python_stack(files, ci), cargo_stack(files, ci), go_stack(files),
                              maven_stack(files), gradle_stack(files), fixed_stack(files, "Bundler"),
                              cmake_stack(files), fixed_stack(files, "Meson"), fixed_stack(files, "Autotools")})
        add(stack);
    // Many projects have a Makefile beside their real build.
    if (!any_has_tests(found)) add(make_stack(files));
    return found;
}

// The stacks of folders such as backend/ and frontend/, with commands that start at the top.
std::vector<Stack> stacks_beneath(const Path& project, const ProjectFiles& top, Strings& notices) {
    Strings folders;
    for (const auto& path :
         top.matching("/*/package.json /*/pyproject.toml /*/setup.py /*/requirements.txt /*/Cargo.toml "
                      "/*/go.mod /*/pom.xml /*/build.gradle /*/build.gradle.kts")) {
        if (!is_incidental(path) && is_plain_path(path.parent().str()) &&
            !has_word(path.parent().str(), "test tests") && folders.size() < most_subprojects)
            add_once(folders, path.parent().str());
    }
    std::vector<Stack> found;
    for (const auto& folder : folders) {
        for (auto& stack : stacks_in(ProjectFiles(project, folder, notices))) {
            if (!stack.has_tests) continue;
            stack.name += " in " + folder;
            if (!stack.setup.empty()) stack.setup = {fmt::format("(cd {} && {})", folder, join(stack.setup, " && "))};
            for (auto& suite : stack.suites) suite = fmt::format("cd {} && {}", folder, suite);
            for (auto& place : stack.test_places) place = fmt::format("{}/{}", folder, place);
            found.push_back(std::move(stack));
        }
    }
    return found;
}

// Many such files start a whole deployment, so the user chooses.
void notice_compose_file(const ProjectFiles& files) {
    for (const char* name : {"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}) {
        if (!files.has_unignored(name)) continue;
        return files.notice(
            fmt::format("if the tests need the services of {0}, add `compose = \"{0}\"` to berm.toml, and run `berm "
                        "trust`. `compose_services = [\"db\"]` there would start only that service",
                        name));
    }
}

void notice_missing_submodules(const ProjectFiles& files) {
    const auto text = files.head(".gitmodules");
    std::size_t count = 0;
    for (const auto line : split(text, '\n')) {
        const auto [key, value] = cut(line, '=');
        if (trim(key) == "path" && ++count <= most_submodules && files.names(trim(value)).empty())
            files.notice(
                "a submodule is not checked out, and tasks will lack it. Run `git submodule update --init "
                "--recursive`");
    }
}

// All the stacks as one.
Stack joined_stack(const std::vector<Stack>& found) {
    Stack all;
    const Globs usual(usual_tests());
    for (const auto& stack : found) {
        append(all.setup, stack.setup);
        append(all.suites, stack.suites);
        for (const auto& notice : stack.notices) add_once(all.notices, notice);
        for (const auto& preset : stack.allow) add_once(all.allow, preset);
        for (const auto& place : stack.test_places) {
            if (all.test_places.size() < most_test_places && !usual.match(place, place.ends_with('/')))
                add_once(all.test_places, "/" + place);
        }
    }
    return all;
}

// Every suite runs, and the status is that of the last one that failed.
std::string verify_command_of(const Strings& suites) {
    if (suites.size() <= 1) return join(suites, "");
    return "status=0; (" + join(suites, ") || status=$?; (") + ") || status=$?; exit $status";
}

std::string toml_string(std::string_view text) {
    if (contains(text, '"') && !contains(text, '\'')) return fmt::format("'{}'", text);
    return git_quoted(text);  // TOML has the same escapes
}

// The line is commented out, with an example, where nothing was found.
std::string command_line(std::string_view key, const std::string& command, std::string_view example) {
    if (command.empty()) return fmt::format("# {} = \"{}\"\n", key, example);
    return fmt::format("{} = {}\n", key, toml_string(command));
}

std::string list_line(std::string_view key, const Strings& items, std::string_view example) {
    if (items.empty()) return fmt::format("# {} = [\"{}\"]\n", key, example);
    return fmt::format("{} = [\"{}\"]\n", key, join(items, "\", \""));
}

std::string starter_text(const Stack& all, const Strings& tests) {
    return "# How berm treats this project. `berm explain` shows the effect; after an edit, run `berm trust`.\n\n"
           "# What installs the dependencies, and what shows that the work is right. Verify runs with no network.\n" +
           command_line("setup", join(all.setup, " && "), "./install-dependencies") +
           command_line("verify", verify_command_of(all.suites), "make test") +
           "\n# A task may edit and add tests, and must still pass them as they were. @tests is the usual places.\n" +
           list_line("tests", tests, tests_preset) + "\n# What a task may not change, and may not read.\n" +
           list_line("freeze", {}, "migrations/") + list_line("hide", {}, "config/production.yml") +
           "\n[network]\n# A registry's preset allows downloads, and no uploads.\n" +
           list_line("allow", all.allow, "@npm") + "\n[commands]\n" + list_line("ask", {}, "make deploy") +
           list_line("never", {}, "terraform destroy");
}

constexpr std::string_view stacks_text =
#include "stacks.toml.inc"
    ;

}  // namespace

StarterFile starter_file(const Path& project, const protocol::InstalledTools& installed) {
    installed_tools() = installed;
    StarterFile starter;
    const ProjectFiles files(project, {}, starter.notices);
    auto found = stacks_in(files);
    if (!any_has_tests(found)) append(found, stacks_beneath(project, files, starter.notices));
    // A manifest with no tests beside one that has some is there for tools.
    if (any_has_tests(found)) {
        std::erase_if(found, [](const Stack& stack) { return !stack.has_tests; });
    } else if (!found.empty()) {
        files.notice("no tests were found. Set `verify` to the command that shows that the work is right");
    }
    notice_missing_submodules(files);
    notice_compose_file(files);
    const auto all = joined_stack(found);
    for (const auto& notice : all.notices) files.notice(notice);
    for (const auto& stack : found) {
        starter.stacks.push_back(stack.name);
        starter.families.push_back(stack.family);
    }
    Strings tests;
    if (!all.suites.empty() || !files.matching("test/ tests/ spec/ __tests__/ /e2e/").empty()) tests = {tests_preset};
    append(tests, all.test_places);
    starter.setup = join(all.setup, " && ");
    starter.text = starter_text(all, tests);
    return starter;
}

const Manifest& stack_presets() {
    static const Manifest presets(unpack_toml(stacks_text));
    return presets;
}

std::string preset_list(const std::string& key) {
    auto text = stack_presets().value(key);
    std::ranges::replace(text, '\n', ' ');
    return text;
}

protocol::InstalledTools& installed_tools() {
    static protocol::InstalledTools tools;
    return tools;
}

bool is_installed(const std::string& program) {
    return contains(installed_tools().programs, program);
}

void expect_program(Stack& stack, const std::string& program) {
    if (!is_installed(program))
        stack.notices.push_back(program + " is not on PATH. Install it, or name an `image` that has it");
}

void allow_for(Stack& stack, const std::string& preset, std::string_view reason) {
    add_once(stack.allow, preset);
    stack.notices.push_back(fmt::format("downloads from {} are allowed, since {}", preset, reason));
}

}  // namespace berm::stacks
