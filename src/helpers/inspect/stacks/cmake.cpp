// CMake, and a plain Makefile.

#include "helpers/inspect/stacks.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_cmake_options = 8;

struct CMakeCall {
    std::string name;  // in lower case
    std::string argument;
    bool ends_with_off = false;
};

// Each call that starts a line, with its first argument.
std::vector<CMakeCall> cmake_calls(std::string_view text) {
    constexpr std::size_t reach = 200;
    std::vector<CMakeCall> calls;
    for (const auto line : split(text, '\n')) {
        const auto name = trim(cut(line, '(').first);
        if (!contains(line, '(') || !is_plain_name(name)) continue;
        const auto words = tokens_of(text.substr(line.data() - text.data() + line.find('('), reach), "_-.${}/");
        if (!words.empty()) calls.push_back({lower_case(name), words.front(), trim(line).ends_with("OFF)")});
    }
    return calls;
}

bool switches_tests_on(const CMakeCall& call) {
    const auto name = lower_case(call.argument);
    if (!is_plain_name(name) || has_word(name, preset_list("cmake.not_the_tests"))) return false;
    const bool is_option = call.name.ends_with("option");
    if (is_option && (name.ends_with("_development_build") || name.ends_with("_developer_mode"))) return true;
    if (!is_option && !(call.name == "if" && has_word(name, "build enable"))) return false;
    const auto last = tokens_of(name, "").back();
    return is_one_of(last, "test tests testing unittest unittests buildtests buildtest");
}

// Documents and benchmarks need programs and downloads that the tests do not. A test that runs as a step of the build
// would stop the build before CTest can report.
bool switches_extras_on(const CMakeCall& call) {
    return call.name.ends_with("option") && !call.ends_with_off && is_plain_name(call.argument) &&
           !has_word(call.argument, "no disable skip without") &&
           (mentions(call.argument, "POST_BUILD") || is_one_of(tokens_of(lower_case(call.argument), "").back(),
                                                               "doc docs documentation doxygen benchmark benchmarks"));
}

}  // namespace

std::optional<Stack> cmake_stack(const ProjectFiles& files) {
    if (!files.has("CMakeLists.txt")) return std::nullopt;
    Stack stack{.family = "c", .name = "CMake"};
    expect_program(stack, "cmake");
    auto others = files.matching("*/**/CMakeLists.txt *.cmake CMakeLists.txt.in");
    std::erase_if(others, is_incidental);
    const auto top = files.text("CMakeLists.txt");
    const auto shared = top + files.sample(files.matching("/cmake/*.cmake /CMake/*.cmake /*.cmake"));
    const auto all = lower_case(top + files.sample(others));
    stack.has_tests = mentions_any(all, "add_test _discover_tests");

    const std::string build = files.has("build") || (files.has_folder("build") && !files.is_ignored("build", true) &&
                                                     !files.has("build/CMakeCache.txt"))
                                  ? "cmake-build"
                                  : "build";
    Strings options;
    std::string project;
    for (auto call : cmake_calls(shared)) {
        if (call.name == "project" && project.empty()) project = call.argument;
        if (const auto rest = after(call.argument, "${PROJECT_NAME}"); !rest.empty())
            call.argument = project + std::string(rest);
        if (switches_tests_on(call) && options.size() < most_cmake_options)
            add_once(options, "-D" + call.argument + "=ON");
        if (switches_extras_on(call) && options.size() < most_cmake_options)
            add_once(options, "-D" + call.argument + "=OFF");
    }
    // CMake 4 refuses a project that asks for less than 3.5.
    const auto version = tokens_of(cut(after(all, "cmake_minimum_required"), ')').first, "");
    if (version.size() > 2 && version.size() < 6 &&
        (version[1] == "2" || (version[1] == "3" && parse_unsigned(version[2]).value_or(5) < 5)))
        options.emplace_back("-DCMAKE_POLICY_VERSION_MINIMUM=3.5");
    options.insert(options.begin(), "cmake -S . -B " + build);
    auto configure = join(options, " ");
    // Or a task that runs the tests would hand in the build as its work.
    if (!files.is_ignored(build, true))
        configure = fmt::format("mkdir -p {0} && echo '*' > {0}/.gitignore && {1}", build, configure);
    if (mentions_any(all, "fetchcontent_declare cpmaddpackage cpmfindpackage")) {
        stack.setup = {configure};
        configure += " -DFETCHCONTENT_FULLY_DISCONNECTED=ON";
        if (mentions_any(all, "github.com/ \"gh: github_repository"))
            allow_for(stack, "@github", "CMake fetches a dependency from there");
        if (mentions(all, "gitlab.com/")) allow_for(stack, "@gitlab", "CMake fetches a dependency from there");
    }
    std::string targets;
    for (const auto& call :
         mentions(all, "exclude_from_all") ? cmake_calls(top + files.sample(others)) : std::vector<CMakeCall>{}) {
        if (call.name == "add_custom_target" &&
            is_one_of(call.argument, "tests build_tests build-tests buildtests all_tests"))
            targets = " --target all " + call.argument;
    }
    // CTest finds tests only from the folder that turns them on.
    auto tested = build;
    const auto enables_tests = [](const std::string& text) {
        return mentions_any(lower_case(text), "enable_testing ctest)");
    };
    for (const Path folder : {"test", "tests"}) {
        if (!enables_tests(shared) && enables_tests(files.head(folder / "CMakeLists.txt")))
            tested = (Path(build) / folder).str();
    }
    stack.suites = {fmt::format(
        "{} && cmake --build {}{} --parallel $(nproc) && ctest --test-dir {} --output-on-failure --no-tests=error",
        configure, build, targets, tested)};
    return stack;
}

std::optional<Stack> make_stack(const ProjectFiles& files) {
    if (!files.has("Makefile") && !files.has("GNUmakefile")) return std::nullopt;
    const auto rules = "\n" + files.text(files.has("GNUmakefile") ? "GNUmakefile" : "Makefile");
    Stack stack{.family = "c", .name = "Make", .suites = {"make test"}};
    for (const std::string target : {"test", "check", "tests"}) {
        if (!mentions(rules, "\n" + target + ":") && !mentions(rules, "\n" + target + " :")) continue;
        stack.suites = {"make " + target};
        stack.has_tests = true;
        break;
    }
    return stack;
}

}  // namespace berm::stacks
