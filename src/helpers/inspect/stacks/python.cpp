// pip, uv and Poetry. Each fills .venv, so that verify needs none of them.

#include "helpers/inspect/stacks/python_needs.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_test_paths = 10;
constexpr const char* activate_venv = ". .venv/bin/activate";

std::string pytest_settings_of(const ProjectFiles& files, const PythonProject& project) {
    std::string settings;
    const auto add_section = [&](const IniLines& ini, const std::string& section) {
        for (const auto& [key, lines] : ini) {
            if (key.starts_with(section))
                settings += fmt::format("{} = {}\n", key.substr(section.size()), join(lines, " "));
        }
    };
    const auto add_table = [&](const Manifest& manifest, const std::string& table) {
        for (const auto& key : manifest.keys(table))
            settings += fmt::format("{} = {}\n", key, manifest.value(fmt::format("{}.{}", table, key)));
    };
    add_section(ini_lines(files.text("pytest.ini")), "pytest.");
    add_table(files.toml("pytest.toml"), "pytest");
    add_table(project.pyproject,
              project.pyproject.has("tool.pytest.ini_options") ? "tool.pytest.ini_options" : "tool.pytest");
    add_section(project.tox_ini, "pytest.");
    add_section(project.setup_cfg, "tool:pytest.");
    return "\n" + settings;
}

std::string_view pytest_setting(const PythonProject& project, std::string_view key) {
    return cut(after(project.pytest_settings, fmt::format("\n{} = ", key)), '\n').first;
}

PythonProject read_python_project(const ProjectFiles& files) {
    PythonProject project{files.toml("pyproject.toml"), ini_lines(files.text("setup.cfg")),
                          ini_lines(files.text("tox.ini")), files.text("setup.py")};
    project.pytest_settings = pytest_settings_of(files, project);
    project.test_files = files.matching("test*.py *_test.py *_tests.py conftest.py **/tests/**/*.py **/test/**/*.py");
    auto sampled = project.test_files;
    std::erase_if(sampled, is_incidental);
    project.test_sample = files.sample(sampled);
    return project;
}

bool is_pytest_file(const Path& path) {
    return (path.name().starts_with("test_") && path.name().ends_with(".py")) || path.name().ends_with("_test.py");
}

std::string top_folder_of(const Path& path) {
    return std::string(cut(path.str(), '/').first);
}

bool uses_pytest(const ProjectFiles& files, const std::vector<CiJob>& ci, const PythonProject& project,
                 const PythonNeeds& needs) {
    const auto is_pytest = [](const Requirement& package) { return package.name.starts_with("pytest"); };
    return !trim(project.pytest_settings).empty() || mentions_any(project.test_sample, "pytest") ||
           needs.declared.contains("pytest") || std::ranges::any_of(needs.packages, is_pytest) ||
           !commands_with(ci, "pytest").empty() || !files.matching("conftest.py").empty() ||
           !mentions_any(project.test_sample, "unittest TestCase");
}

// What pytest must be told to look at, where its settings do not say.
Strings pytest_paths(const PythonProject& project) {
    if (!pytest_setting(project, "testpaths").empty() || !pytest_setting(project, "python_files").empty() ||
        mentions(pytest_setting(project, "addopts"), "--doctest"))
        return {};
    Strings usual;
    Strings others;
    bool has_strays = false;
    for (const auto& path : project.test_files) {
        if (is_pytest_file(path) && is_incidental(Path(top_folder_of(path)) / "file")) {
            has_strays = true;
        } else if (is_pytest_file(path) && usual.size() <= most_test_paths) {
            add_once(usual, top_folder_of(path));
        } else if (mentions(path.name(), "test") && path.name() != "conftest.py" && !is_incidental(path)) {
            others.push_back(path.str());
        }
    }
    const auto& paths = usual.empty() ? others : usual;
    const bool fits = paths.size() <= most_test_paths && std::ranges::all_of(paths, is_plain_path);
    return fits && (usual.empty() || has_strays) ? paths : Strings{};
}

std::string pytest_command(const PythonProject& project) {
    // One module that cannot be imported would otherwise keep every test from running.
    Strings words{"python -m pytest --continue-on-collection-errors"};
    const auto options = tokens_of(pytest_setting(project, "addopts"), "-");
    if (contains(options, "-x") || contains(options, "--exitfirst") || contains(options, "--maxfail"))
        words.emplace_back("--maxfail=0");
    auto offline = tokens_of(preset_list("python.network_markers"), "_");
    std::erase_if(offline, [&](const std::string& marker) {
        return !mentions_any(project.test_sample, fmt::format("mark.{0}\n mark.{0}(", marker));
    });
    if (!offline.empty() && !contains(options, "-m")) words.push_back("-m 'not " + join(offline, " and not ") + "'");
    append(words, pytest_paths(project));
    return join(words, " ");
}

std::string unittest_command(const ProjectFiles& files, const PythonProject& project) {
    if (files.has("manage.py")) return "python manage.py test";
    for (const auto* script : {"runtests.py", "tests/runtests.py", "run_tests.py"}) {
        if (files.has(script)) return fmt::format("python {}", script);
    }
    const auto named = [&](std::string_view start, std::string_view end) {
        return std::ranges::any_of(project.test_files, [&](const Path& path) {
            return path.name().starts_with(start) && path.name().ends_with(end) && !is_incidental(path);
        });
    };
    std::string command = "python -m unittest discover";
    // Discovery enters only packages.
    for (const Path folder : {"tests", "test", "src"}) {
        if (!std::ranges::any_of(project.test_files, [&](const Path& path) { return folder.contains(path); })) continue;
        command += " -s " + folder.str() + (files.has(folder / "__init__.py") ? " -t ." : "");
        break;
    }
    return named("test_", "") || !named("", "_test.py") ? command : command + " -p '*_test.py'";
}

// Whether pip can install the project itself.
bool is_package(const ProjectFiles& files, const PythonProject& project) {
    const auto& pyproject = project.pyproject;
    if (files.has("setup.py") || project.setup_cfg.contains("metadata.name")) return true;
    if (pyproject.value("tool.poetry.package-mode") == "false" || pyproject.value("tool.uv.package") == "false")
        return false;
    if (pyproject.has("build-system"))
        return pyproject.has("project") || pyproject.has("tool.poetry") || pyproject.has("tool.flit");
    return pyproject.has("project") && (pyproject.has("tool.setuptools") || files.has_folder("src"));
}

std::string with_option(std::string_view option, const Strings& values) {
    std::string words;
    for (const auto& value : values) words += fmt::format(" {}{}", option, value);
    return words;
}

std::string package_arguments(const PythonNeeds& needs) {
    std::string words;
    for (const auto& package : needs.packages) words += " " + package.word;
    return words;
}

// The program, after a step that installs it if the host lacks it.
std::string python_tool(Stack& stack, const std::string& name) {
    if (is_installed(name)) return name;
    stack.notices.push_back(name + " is not installed, so setup gets it from PyPI");
    const auto folder = fmt::format("{}/{}", tools_folder, name);
    append(stack.setup,
           {fmt::format("python3 -m venv \"{}\"", folder), fmt::format("\"{}/bin/pip\" install {}", folder, name)});
    return fmt::format("\"{}/bin/{}\"", folder, name);
}

// uv would download a missing Python from GitHub, which setup cannot reach.
bool lacks_pinned_python(const ProjectFiles& files) {
    const auto numbers = tokens_of(files.head(".python-version"), "");
    if (numbers.size() < 2 || numbers[0] != "3" || !parse_unsigned(numbers[1])) return false;
    const auto& managed = installed_tools().uv_pythons;
    return !is_installed("python3." + numbers[1]) && !mentions(join(managed, " "), "-3." + numbers[1] + ".");
}

void set_up_with_uv(Stack& stack, const ProjectFiles& files, const PythonProject& project, const PythonNeeds& needs) {
    stack.name = "uv";
    const auto uv = python_tool(stack, "uv");
    auto sync = uv + " sync" + (files.has_unignored("uv.lock") ? " --frozen" : "");
    if (project.pyproject.has("tool.uv.workspace")) sync += " --all-packages";
    if (lacks_pinned_python(files)) {
        sync += " --python python3";
        stack.notices.emplace_back("the Python of .python-version is not installed, so setup uses python3");
    }
    // uv refuses lists that are declared to conflict.
    const auto conflicts = project.pyproject.values("tool.uv.conflicts");
    const auto compatible = [&](Strings names) {
        std::erase_if(
            names, [&](const auto& name) { return contains(conflicts, name) && !is_one_of(name, "test tests dev"); });
        return names;
    };
    stack.setup.push_back(sync + with_option("--extra ", compatible(needs.extras)) +
                          with_option("--group ", compatible(needs.groups)));
    if (const auto more = with_option("-r ", needs.files) + package_arguments(needs); !more.empty())
        stack.setup.push_back(uv + " pip install --python .venv" + more);
}

void set_up_with_poetry(Stack& stack, const PythonNeeds& needs) {
    stack.name = "Poetry";
    const auto poetry = python_tool(stack, "poetry");
    append(stack.setup, {"python3 -m venv .venv", activate_venv,
                         poetry + " install --no-interaction" + with_option("--extras ", needs.extras) +
                             with_option("--with ", needs.groups)});
    if (const auto more = with_option("-r ", needs.files) + package_arguments(needs); !more.empty())
        stack.setup.push_back("python -m pip install" + more);
}

void set_up_with_pip(Stack& stack, const ProjectFiles& files, const PythonProject& project, PythonNeeds needs) {
    const std::string install = ".venv/bin/pip install";
    stack.setup = {"python3 -m venv .venv"};
    if (!needs.groups.empty()) stack.setup.push_back(install + " 'pip>=25.1'");  // the first with --group
    // One at a time, and before the project: their pins may disagree, have hashes, or name a release of the project.
    for (const auto& file : needs.files) stack.setup.push_back(fmt::format("{} -r {}", install, file));
    const auto& pyproject = project.pyproject;
    std::string last;
    if (!is_package(files, project)) {
        for (const auto& text : pyproject.values("project.dependencies")) add_package(needs, text);
        for (const auto& extra : needs.extras) {
            for (const auto& text : pyproject.values("project.optional-dependencies." + extra))
                add_package(needs, text);
        }
    } else {
        // Meson builds again at each import, so its tools must stay.
        if (pyproject.value("build-system.build-backend") == "mesonpy") {
            PythonNeeds tools;
            for (const auto& text : pyproject.values("build-system.requires")) add_package(tools, text);
            append(stack.setup, {activate_venv, install + " ninja" + package_arguments(tools)});
            last = " --no-build-isolation";
        }
        // Editable, so that the tests import the result's code and not a copy from the time of setup.
        last += needs.extras.empty() ? " -e ." : " -e '.[" + join(needs.extras, ",") + "]'";
    }
    last += with_option("--group ", needs.groups) + package_arguments(needs);
    if (!last.empty()) stack.setup.push_back(install + last);
}

Strings python_test_places(const ProjectFiles& files, const PythonProject& project) {
    auto paths = tokens_of(pytest_setting(project, "testpaths"), "_-./*");
    paths.resize(std::min(paths.size(), most_test_paths));
    for (const auto& path : project.test_files) {
        if (is_pytest_file(path) && paths.size() < most_test_paths) add_once(paths, top_folder_of(path));
    }
    append(paths, {"runtests.py", "run_tests.py"});
    Strings places;
    for (const auto& given : paths) {
        // A package or the documents may be listed for their doctests.
        const auto path = Path(given).normal();
        if (!is_plain_path(path.str()) ||
            !has_word(path.name(), "test tests testing testsuite unittests runtests specs checks"))
            continue;
        const bool is_product =
            normalized_name(path.name()) == normalized_name(project.pyproject.value("project.name"));
        if (files.has_folder(path) && !is_product) places.push_back(path.str() + "/");
        if (files.has(path)) places.push_back(path.str());
    }
    return places;
}

}  // namespace

std::optional<Stack> python_stack(const ProjectFiles& files, const std::vector<CiJob>& ci) {
    if (files
            .matching("/pyproject.toml /setup.py /setup.cfg /tox.ini /pytest.ini /Pipfile /*requirements*.txt "
                      "/requirements/*.txt")
            .empty())
        return std::nullopt;
    const auto project = read_python_project(files);
    const auto& pyproject = project.pyproject;
    auto needs = python_needs(files, ci, project);
    Stack stack{
        .family = "python", .name = "pip", .allow = {"@pypi"}, .test_places = python_test_places(files, project)};
    stack.has_tests = mentions(project.test_sample, "def test") || !pytest_setting(project, "testpaths").empty() ||
                      mentions(project.pytest_settings, "--doctest");
    const bool with_pytest = uses_pytest(files, ci, project, needs);
    if (with_pytest && !needs.declared.contains("pytest") && pyproject.value("project.name") != "pytest")
        add_package(needs, "pytest");
    stack.suites = {fmt::format("{} && {}", activate_venv,
                                with_pytest ? pytest_command(project) : unittest_command(files, project))};
    if (files.has_unignored("uv.lock") || pyproject.has("tool.uv.workspace") || pyproject.has("tool.uv.sources") ||
        pyproject.has("tool.uv.dev-dependencies")) {
        set_up_with_uv(stack, files, project, needs);
    } else if (files.has_unignored("poetry.lock") || pyproject.has("tool.poetry.group") ||
               pyproject.has("tool.poetry.dev-dependencies") || pyproject.has("tool.poetry.package-mode")) {
        set_up_with_poetry(stack, needs);
    } else {
        set_up_with_pip(stack, files, project, needs);
    }
    if (stack.name != "uv" || !is_installed("uv")) expect_program(stack, "python3");
    if (files.has(".git/shallow") && mentions_any(pyproject.value("build-system.requires") + project.setup_py,
                                                  "_scm -scm -vcs versioneer dynamic-versioning"))
        stack.notices.emplace_back(
            "the version comes from git tags, which this shallow clone may lack. If setup fails, run `git fetch "
            "--unshallow --tags`");
    return stack;
}

}  // namespace berm::stacks
