#include "helpers/inspect/stacks/python_needs.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_of_a_kind = 20;
constexpr std::size_t most_named_packages = 60;
constexpr std::size_t most_hints = 500;
constexpr std::string_view not_for_tests =
    "doc docs lint linting typing types type mypy pyright style format release publish build bench benchmark "
    "benchmarks fuzz gpu cuda integration e2e min minimum minimal oldest lowest windows downstream";

Strings lines_at(const IniLines& ini, const std::string& key) {
    const auto found = ini.find(key);
    return found == ini.end() ? Strings{} : found->second;
}

// Named lists of requirements, such as extras.
using Lists = std::map<std::string, Strings>;

void add_lists(Lists& lists, const Manifest& manifest, const std::string& table) {
    for (const auto& name : manifest.keys(table)) {
        if (lists.size() < most_hints) append(lists[name], manifest.values(fmt::format("{}.{}", table, name)));
    }
}

Lists extras_of(const PythonProject& project) {
    Lists extras;
    add_lists(extras, project.pyproject, "project.optional-dependencies");
    add_lists(extras, project.pyproject, "tool.poetry.extras");
    add_lists(extras, project.pyproject, "tool.flit.metadata.requires-extra");
    for (const auto* table : {"tool.setuptools.dynamic.optional-dependencies",
                              "tool.hatch.metadata.hooks.requirements_txt.optional-dependencies"}) {
        for (const auto& name : project.pyproject.keys(table)) extras.try_emplace(name);
    }
    for (const auto& [key, lines] : project.setup_cfg) {
        if (const auto name = after(key, "options.extras_require."); !name.empty()) extras[std::string(name)] = lines;
    }
    // setup.py is a program. Its extras are taken to be the keys that follow a word such as `extras_require`.
    const auto source = lower_case(project.setup_py);
    constexpr std::size_t longest_table = 4'000;
    for (auto rest = after(source, "extra"); !rest.empty() && extras.size() < most_hints; rest = after(rest, "extra")) {
        const auto table = rest.substr(0, longest_table);
        for (const auto name : split("test tests testing dev develop development all", ' ')) {
            for (const auto* form : {"'{}':", "\"{}\":", "['{}']", "[\"{}\"]", " {}=["}) {
                const auto list = after(table, fmt::format(fmt::runtime(form), name));
                if (list.empty()) continue;
                const bool is_literal = trim(list).starts_with('[');
                extras.try_emplace(std::string(name), is_literal ? strings_listed_in(list) : Strings{});
            }
        }
        rest.remove_prefix(table.size() / 2);
    }
    return extras;
}

Lists groups_of(const Manifest& pyproject) {
    Lists groups;
    add_lists(groups, pyproject, "dependency-groups");
    for (const auto& name : pyproject.keys("tool.poetry.group"))
        append(groups[name], pyproject.keys(fmt::format("tool.poetry.group.{}.dependencies", name)));
    return groups;
}

class NeedsFinder {
public:
    NeedsFinder(const ProjectFiles& files, const PythonProject& project)
        : files_(files), project_(project), extras_(extras_of(project)), groups_(groups_of(project.pyproject)) {}

    PythonNeeds find(const std::vector<CiJob>& ci) {
        const auto& pyproject = project_.pyproject;
        declare(pyproject.values("project.dependencies"));
        declare(pyproject.keys("tool.poetry.dependencies"));
        add_by_name("test tests testing unittest unittests pytest");
        from_tox();
        from_other_runners();
        from_ci(ci);
        // A list for development often holds much that the tests do not need, so it is the last resort.
        if (lacks_test_list()) add_by_name("dev develop development");
        const bool lists_its_own = pyproject.has("project.dependencies") || pyproject.has("tool.poetry");
        if (!lists_its_own || (lacks_test_list() && mentions(files_.head("requirements.txt"), "pytest")))
            add_file("requirements.txt");
        declare(pyproject.keys("tool.poetry.dev-dependencies"));
        from_usage();
        std::erase_if(needs_.packages, [&](const Requirement& package) {
            return package.word == package.name && needs_.declared.contains(package.name);
        });
        return std::move(needs_);
    }

private:
    [[nodiscard]] bool lacks_test_list() const {
        const bool has_pytest =
            needs_.declared.contains("pytest") ||
            std::ranges::any_of(needs_.packages, [](const Requirement& one) { return one.name == "pytest"; });
        return (needs_.extras.empty() && needs_.groups.empty() && needs_.files.empty()) ||
               (!has_pytest && mentions(project_.test_sample, "pytest"));
    }

    [[nodiscard]] bool is_own_name(const std::string& name) const {
        return name == normalized_name(project_.pyproject.value("project.name")) ||
               name == normalized_name(join(lines_at(project_.setup_cfg, "metadata.name"), ""));
    }

    void declare(const Strings& requirements) {
        for (const auto& text : requirements) {
            const auto name = normalized_name(text.substr(0, text.find_first_of(" [<>=!~(;@\\")));
            // A group may include another.
            if (needs_.declared.size() < most_hints && needs_.declared.insert(name).second && groups_.contains(text))
                declare(groups_.at(text));
        }
    }

    void add_list(Strings& chosen, const Lists& lists, const std::string& name) {
        if (!is_plain_name(name) || chosen.size() >= most_of_a_kind || has_word(name, not_for_tests)) return;
        const auto found = lists.find(name);
        if (found == lists.end() || contains(chosen, name)) return;
        chosen.push_back(name);
        declare(found->second);
    }

    void add_extras(std::string_view names) {
        for (const auto& name : tokens_of(names, "_-.")) {
            // pip only warns of an extra that setup.py turns out not to have.
            if (mentions(project_.setup_py, "extras_require") && !project_.pyproject.has("project"))
                extras_.try_emplace(name);
            add_list(needs_.extras, extras_, name);
        }
    }

    void add_groups(std::string_view names) {
        for (const auto& name : tokens_of(names, "_-.")) add_list(needs_.groups, groups_, name);
    }

    void add_file(std::string_view given) {
        for (const auto* top : {"{toxinidir}/", "{tox_root}/", "./"}) {
            if (given.starts_with(top)) given = after(given, top);
        }
        const std::string path(given);
        if (!is_plain_path(path) || needs_.files.size() >= most_of_a_kind || contains(needs_.files, path) ||
            has_word(path, not_for_tests) || !files_.has_unignored(path))
            return;
        needs_.files.push_back(path);
        const auto text = files_.text(path);
        const auto lines = split(text, '\n');
        declare({lines.begin(), lines.end()});
    }

    // The arguments of a `pip install`.
    void add_arguments(const Strings& words) {
        for (std::size_t at = 0; at < words.size() && ++hints_ < most_hints; ++at) {
            const auto& word = words[at];
            const auto next = at + 1 < words.size() ? words[at + 1] : "";
            if (is_one_of(word, "-r --requirement")) {
                add_file(next);
            } else if (word.starts_with("-r")) {
                add_file(trim(std::string_view(word).substr(2)));
            } else if (word == "--group") {
                add_groups(next);
            } else if (word.starts_with(".[") || word.starts_with("-e.[") || word.starts_with("-e .[")) {
                add_extras(after(word, "["));
            } else if (const auto package = plain_requirement(word); package && is_own_name(package->name)) {
                add_extras(join(package->extras, ","));
            } else if (package && !is_one_of(package->name, preset_list("python.tools")) && !word.starts_with("tox") &&
                       !word.starts_with("flake8") && !word.starts_with("types-") && !files_.has_folder(word)) {
                add_package(needs_, word);
            }
            if (word.starts_with('-') && !contains(word, '=') && is_one_of(word, preset_list("python.value_options")))
                ++at;
        }
    }

    void add_by_name(std::string_view names) {
        for (const auto piece : split(names, ' ')) {
            const std::string name(piece);
            add_list(needs_.extras, extras_, name);
            add_groups(name);
            add_arguments(project_.pyproject.values("tool.pdm.dev-dependencies." + name));
            for (const auto* form : {"requirements-{}.txt", "requirements_{}.txt", "requirements.{}.txt",
                                     "{}-requirements.txt", "{}_requirements.txt", "{}.requirements.txt",
                                     "requirements/{}.txt", "requirements/requirements-{}.txt", "{}/requirements.txt"})
                add_file(fmt::format(fmt::runtime(form), name));
        }
    }

    // The lines of a key of [testenv] that hold for every environment, with other sections' lines filled in.
    [[nodiscard]] Strings tox_lines(const std::string& key) const {
        Strings lines;
        for (const auto& ini : {&project_.tox_ini, &project_.setup_cfg}) {
            for (const auto& line : lines_at(*ini, "testenv." + key)) {
                if (lines.size() > most_hints) break;
                if (line.starts_with("{[")) {
                    const auto [section, rest] = cut(std::string_view(line).substr(2), ']');
                    append(lines, lines_at(*ini, fmt::format("{}.{}", section, cut(rest, '}').first)));
                    continue;
                }
                const auto [factors, rest] = cut(line, ':');
                const bool is_negative = factors.starts_with('!') && !contains(factors, '-');
                lines.emplace_back(is_negative || contains(split(factors, ','), "tests") ||
                                           contains(split(factors, ','), "test")
                                       ? trim(rest.empty() ? factors : rest)
                                       : line);
            }
        }
        std::erase_if(lines, [](const std::string& line) { return contains(line, ':'); });
        for (const auto* table : {"env_run_base", "env.test", "env.tests"}) {
            append(lines, project_.pyproject.items(fmt::format("tool.tox.{}.{}", table, key)));
            append(lines, tox_toml_.items(fmt::format("{}.{}", table, key)));
        }
        return lines;
    }

    void from_tox() {
        add_extras(join(tox_lines("extras"), ","));
        add_groups(join(tox_lines("dependency_groups"), ","));
        add_arguments(tox_lines("deps"));
    }

    void from_other_runners() {
        const auto& pyproject = project_.pyproject;
        for (const auto* name : {"hatch-test", "test", "tests", "default"}) {
            const auto table = fmt::format("tool.hatch.envs.{}.", name);
            if (name == std::string_view("default") && pyproject.has("tool.hatch.envs.hatch-test")) continue;
            add_extras(pyproject.value(table + "features"));
            add_groups(pyproject.value(table + "dependency-groups"));
            add_arguments(pyproject.items(table + "dependencies"));
            add_arguments(pyproject.items(table + "extra-dependencies"));
        }
        const auto noxfile = files_.head("noxfile.py");
        for (const auto* start : {"\ndef tests(", "\ndef test("}) {
            auto session = after(noxfile, start);
            session = session.substr(0, session.find("\ndef "));
            add_arguments(strings_listed_in(after(session, "session.install")));
        }
        if (const auto list = trim(after(after(project_.setup_py, "tests_require"), "=")); list.starts_with('['))
            add_arguments(strings_listed_in(list));
        add_arguments(lines_at(project_.setup_cfg, "options.tests_require"));
        if (!files_.has("Pipfile")) return;
        const auto pipfile = files_.toml("Pipfile");
        for (const std::string table : {"packages", "dev-packages"}) {
            for (const auto& name : pipfile.keys(table)) {
                const auto pinned = name + pipfile.value(fmt::format("{}.{}", table, name));
                if (!pipfile.has(fmt::format("{}.{}.path", table, name)))
                    add_arguments({plain_requirement(pinned) ? pinned : name});
            }
        }
    }

    // Only the first job that runs the tests, since later ones try other versions of the same packages.
    void from_ci(const std::vector<CiJob>& ci) {
        const auto job = std::ranges::find_if(ci, [](const CiJob& one) {
            return std::ranges::any_of(one.commands, [](const Command& command) {
                return !contains(command, "install") && !contains(command, "echo") &&
                       has_word(join(command, " "), "pytest unittest tox nox test tests");
            });
        });
        if (job == ci.end()) return;
        bool wants_all_extras = false;
        for (const auto& command : job->commands) {
            const auto install = std::ranges::find(command, "install");
            if (install != command.end() && install != command.begin() &&
                is_one_of(Path(*(install - 1)).name(), "pip pip3")) {
                add_arguments({install + 1, command.end()});
            } else if (is_one_of(command[0], "uv poetry pdm")) {
                add_extras(join(option_values(command, "--extra --extras -E -G"), ","));
                add_groups(join(option_values(command, "--group --with -G"), ","));
                if (command[0] == "uv") add_arguments(option_values(command, "--with"));
                wants_all_extras = wants_all_extras || contains(command, "--all-extras");
            }
        }
        for (const auto& extra : wants_all_extras ? extras_ : Lists{}) add_list(needs_.extras, extras_, extra.first);
    }

    // Plugins that pytest's settings use, and well-known libraries that the tests use.
    void from_usage() {
        const auto& presets = stack_presets();
        const auto add_missing = [&](const std::string& name) {
            if (!is_own_name(name) && !needs_.declared.contains(name)) add_package(needs_, name);
        };
        for (const auto& name : presets.keys("python.by_setting")) {
            if (mentions_any(project_.pytest_settings, presets.value("python.by_setting." + name))) add_missing(name);
        }
        if (mentions(project_.pytest_settings, " -n ")) add_missing("pytest-xdist");
        for (const auto& name : presets.keys("python.by_import")) {
            const auto module = presets.value("python.by_import." + name);
            const auto& tests = project_.test_sample;
            const bool is_imported =
                mentions(tests, "\nimport " + module + "\n") || mentions(tests, "\nimport " + module + " ") ||
                mentions(tests, "\nfrom " + module + " ") || mentions(tests, "\nfrom " + module + ".");
            if (is_imported && files_.matching(fmt::format("/{0}/ /src/{0}/ {0}.py", module)).empty())
                add_missing(name);
        }
        for (const auto& name : presets.keys("python.by_text")) {
            if (mentions_any(project_.test_sample, presets.value("python.by_text." + name))) add_missing(name);
        }
    }

    const ProjectFiles& files_;
    const PythonProject& project_;
    Lists extras_;
    Lists groups_;
    Manifest tox_toml_ = files_.toml("tox.toml");
    PythonNeeds needs_;
    std::size_t hints_ = 0;
};

}  // namespace

void add_package(PythonNeeds& needs, std::string_view requirement) {
    const auto package = plain_requirement(requirement);
    if (!package || needs.packages.size() >= most_named_packages) return;
    // Requirements with different markers stand side by side.
    const auto repeats = [&](const Requirement& other) {
        return other.word == package->word ||
               (other.name == package->name && !(contains(other.word, ';') && contains(package->word, ';')));
    };
    if (std::ranges::none_of(needs.packages, repeats)) needs.packages.push_back(*package);
}

PythonNeeds python_needs(const ProjectFiles& files, const std::vector<CiJob>& ci, const PythonProject& project) {
    return NeedsFinder(files, project).find(ci);
}

}  // namespace berm::stacks
