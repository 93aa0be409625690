// npm, pnpm, Yarn and Bun.

#include <set>

#include "base/json.hpp"
#include "helpers/inspect/stacks.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t most_scripts = 300;
constexpr std::size_t most_packages = 100;
constexpr std::size_t most_candidates = 40;

class Package {
public:
    Package(const ProjectFiles& files, const Path& path) {
        const auto text = files.text(path);
        if (auto parsed = parse_edited_json(text)) {
            json_ = std::move(*parsed);
        } else if (!text.empty()) {
            files.notice_unread(path, fmt::format("line {} is not valid JSON", line_of_json_error(text)));
        }
        for (const auto& [name, body] : object_at(json_, "/scripts")) {
            if (body.is_string() && scripts_.size() < most_scripts) scripts_[std::string(name)] = text_of(body);
        }
    }

    [[nodiscard]] const Json& json() const { return json_; }
    [[nodiscard]] bool has_script(const std::string& name) const { return scripts_.contains(name); }

    // The script, and all that run with it: its pre and post scripts, and those that it names.
    [[nodiscard]] Strings reached_from(const std::string& name) const {
        Strings reached;
        std::set<std::string> seen;
        const auto add = [&](const std::string& script) {
            if (!has_script(script)) return;
            for (const auto& one : {script, "pre" + script, "post" + script}) {
                if (has_script(one) && seen.insert(one).second) reached.push_back(one);
            }
        };
        add(name);
        // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile
        for (std::size_t at = 0; at < reached.size(); ++at) {
            for (const auto& called : called_by(scripts_.at(reached[at]))) add(called);
        }
        return reached;
    }

    [[nodiscard]] std::string text_of_script(const std::string& name) const {
        return has_script(name) ? scripts_.at(name) : "";
    }

    [[nodiscard]] std::string whole_text_of(const std::string& name) const {
        std::string text;
        for (const auto& script : reached_from(name)) text += scripts_.at(script) + "\n";
        return text;
    }

    [[nodiscard]] Strings dependencies() const {
        Strings names;
        for (const char* table : {"/dependencies", "/devDependencies"}) {
            for (const auto& entry : object_at(json_, table)) names.emplace_back(entry.key());
        }
        return names;
    }

private:
    [[nodiscard]] std::set<std::string> called_by(std::string_view body) const {
        constexpr std::size_t longest_script = 2'000;
        std::set<std::string> called;
        for (const auto& command : commands_in(body.substr(0, longest_script))) {
            const auto text = join(command, " ");
            if (!has_word(text, "npm pnpm yarn bun run concurrently")) continue;
            const auto tokens = tokens_of(text, "_-:.*^");
            for (const auto& token : std::set(tokens.begin(), tokens.end())) {
                auto word = std::string_view(token);
                if (is_one_of(cut(word, ':').first, "npm pnpm yarn bun")) word = cut(word, ':').second;
                // run-s takes "test:*", and pnpm takes "/^test:/".
                const bool is_pattern = contains(word, '*') || word.starts_with('^');
                if (!is_pattern) called.emplace(word);
                if (word.starts_with('^')) word.remove_prefix(1);
                const auto prefix = word.substr(0, word.find_first_of(".*"));
                for (auto at = scripts_.lower_bound(std::string(prefix));
                     is_pattern && !prefix.empty() && at != scripts_.end() && at->first.starts_with(prefix); ++at)
                    called.insert(at->first);
            }
        }
        return called;
    }

    Json json_;
    std::map<std::string, std::string> scripts_;
};

bool has_token(std::string_view script, const std::string& list) {
    const auto wanted = split(list, ' ');
    return std::ranges::any_of(tokens_of(script, "_-"), [&](const auto& token) { return contains(wanted, token); });
}

bool is_placeholder(std::string_view script) {
    return std::ranges::all_of(commands_in(script),
                               [](const Command& command) { return is_one_of(command[0], "echo exit true false :"); });
}

bool needs_outside(std::string_view script) {
    return has_token(script, preset_list("node.needs_outside")) || mentions(script, "playwright test");
}

bool watches(std::string_view script) {
    return std::ranges::any_of(tokens_of(script, "_-="),
                               [](const auto& token) { return is_one_of(token, "--watch --watchAll nodemon"); }) ||
           mentions(script, "vitest watch") || mentions(script, "vitest dev");
}

bool runs_tests(std::string_view script) {
    return has_token(script, preset_list("node.runners"));
}

// The script that runs the tests to their end, without a browser or the network where there is such a one.
std::optional<std::string> test_script(const Package& package, const std::vector<CiJob>& ci) {
    const auto suits = [](const std::string& text) {
        return !is_placeholder(text) && !needs_outside(text) && !watches(text);
    };
    const auto usual = package.whole_text_of("test");
    const bool only_lints = !runs_tests(usual) && !has_word(usual, "node test tests spec");
    if (suits(usual) && !only_lints) return "test";
    auto candidates = tokens_of(preset_list("node.unit_scripts"), ":-");
    for (const auto& command : commands_with(ci, "")) {
        if (!is_one_of(command[0], "npm pnpm yarn bun")) continue;
        for (const auto& word : command) {
            if (package.has_script(word)) add_once(candidates, word);
        }
    }
    for (const auto& name : package.reached_from("test")) add_once(candidates, name);
    candidates.resize(std::min(candidates.size(), most_candidates));
    for (const auto& name : candidates) {
        const auto text = package.whole_text_of(name);
        if (is_plain_name(name) && suits(text) && (runs_tests(text) || has_word(name, "test tests unit")) &&
            !has_word(name, "lint types type typescript format size e2e browser update"))
            return name;
    }
    return is_placeholder(usual) ? std::nullopt : std::optional<std::string>("test");
}

struct Manager {
    std::string program = "npm";
    std::string install;
    std::string from_npm;  // the package that holds the program, where setup must get it
    bool is_berry = false;
};

Manager manager_of(const ProjectFiles& files, const Package& package, const std::vector<CiJob>& ci) {
    const auto field = text_at(package.json(), "/packageManager");
    const auto [named, rest] = cut(field, '@');
    const std::string version(is_plain_name(cut(rest, '+').first) && !contains(rest, ':') ? cut(rest, '+').first : "");
    const auto locked = [&](std::string_view names) {
        return std::ranges::any_of(split(names, ' '), [&](const Path& name) { return files.has_unignored(name); });
    };
    const bool npm_lock = locked("package-lock.json npm-shrinkwrap.json");
    Manager manager;
    if (is_one_of(named, "npm pnpm yarn bun")) {
        manager.program = named;
    } else if (npm_lock && !commands_with(ci, "npm ci").empty()) {
        manager.program = "npm";
    } else if (locked("pnpm-lock.yaml pnpm-workspace.yaml")) {
        manager.program = "pnpm";
    } else if (locked("yarn.lock")) {
        manager.program = "yarn";
    } else if (locked("bun.lock bun.lockb")) {
        manager.program = "bun";
    } else if (!npm_lock) {
        for (const auto& command : commands_in(package.whole_text_of("test"))) {
            if (is_one_of(command[0], "pnpm yarn bun")) manager.program = command[0];
        }
    }
    if (manager.program == "npm") {
        manager.install = npm_lock ? "npm ci" : "npm install --no-package-lock";
        if (!commands_with(ci, "npm --legacy-peer-deps").empty()) manager.install += " --legacy-peer-deps";
        if (!commands_with(ci, "npm install --force").empty() || !commands_with(ci, "npm ci --force").empty())
            manager.install += " --force";
        return manager;
    }
    const bool is_pinned = named == manager.program && !version.empty();
    auto source = manager.program;
    std::string usual_version = "1";
    std::string frozen = " --frozen-lockfile";
    if (manager.program == "pnpm") {
        const auto lock = files.head("pnpm-lock.yaml");
        const auto format = tokens_of(cut(after(lock, "lockfileVersion:"), '.').first, "");
        usual_version = "10";
        if (contains(format, "6")) usual_version = "8";
        if (contains(format, "5")) usual_version = "7";
    } else if (manager.program == "yarn") {
        manager.is_berry = is_pinned ? !version.starts_with("1.") : mentions(files.head("yarn.lock"), "__metadata:");
        if (manager.is_berry) frozen = " --immutable";
        // Any Yarn hands over to the release that a project keeps in its tree.
        if (manager.is_berry && !mentions(files.head(".yarnrc.yml"), "yarnPath:")) {
            source = "@yarnpkg/cli-dist";
            usual_version = mentions(files.head("yarn.lock"), "\n  version: 6\n") ? "3" : "4";
        }
    }
    const bool has_lock =
        locked(manager.program == "pnpm" ? "pnpm-lock.yaml" : fmt::format("{0}.lock {0}.lockb", manager.program));
    manager.install = manager.program + " install" + (has_lock ? frozen : "");
    if (!manager.is_berry && manager.program == "yarn" && !commands_with(ci, "yarn --ignore-engines").empty())
        manager.install += " --ignore-engines";
    const bool wants_pin = is_pinned && !(manager.is_berry && source == "yarn");
    if (wants_pin || source != manager.program || !is_installed(manager.program))
        manager.from_npm = source + "@" + (wants_pin ? version : usual_version);
    return manager;
}

// Whether the tests load what the `build` script writes, which a clean room does not have.
bool needs_build(const ProjectFiles& files, const Package& package, const std::string& script) {
    if (!package.has_script("build") || contains(package.reached_from(script), "build")) return false;
    const auto is_output = [&](const Path& path) {
        return !path.empty() && (files.is_ignored(path, true) || (!files.has(path) && !files.has_folder(path)));
    };
    Strings named_folders;
    for (const auto& word : tokens_of(package.whole_text_of(script), "_-./"))
        named_folders.emplace_back(cut(Path(word).normal().str(), '/').first);
    const auto tests = files.sample(files.matching("test/ tests/ spec/ __tests__/ *.test.* *.spec.* /test.*"));
    for (const auto folder : split("dist build lib out cjs esm", ' ')) {
        if (is_output(folder) && (mentions(tests, fmt::format("./{}/", folder)) || contains(named_folders, folder) ||
                                  mentions_any(tests, fmt::format("./{0}' ./{0}\"", folder))))
            return true;
    }
    auto entries = quoted_in(json_line(object_at(package.json(), "/exports")));
    append(entries, {text_at(package.json(), "/exports"), "./" + text_at(package.json(), "/main")});
    const bool entry_is_built = std::ranges::any_of(entries, [&](const std::string& entry) {
        return entry.starts_with("./") && entry.ends_with("js") && !contains(entry, '*') &&
               is_output(Path(entry).normal());
    });
    const auto name = text_at(package.json(), "/name");
    const auto is_imported = [&](std::string_view what) {
        return mentions_any(tests, fmt::format("require('{0}') require(\"{0}\")", what)) ||
               mentions(tests, fmt::format("from '{}'", what)) || mentions(tests, fmt::format("from \"{}\"", what));
    };
    // A runner's settings may point the package's own name at its source.
    const bool is_aliased = mentions_any(files.sample(files.matching("/package.json /vite*.config.* /jest.config.*")),
                                         "alias: moduleNameMapper");
    return entry_is_built &&
           (std::ranges::any_of(split(".. ../ ../.. ../../", ' '), is_imported) || (is_imported(name) && !is_aliased));
}

bool has_workspaces(const ProjectFiles& files, const Package& package) {
    return !array_at(package.json(), "/workspaces").empty() ||
           !array_at(package.json(), "/workspaces/packages").empty() ||
           mentions("\n" + files.head("pnpm-workspace.yaml"), "\npackages:");
}

bool a_workspace_has(const ProjectFiles& files, const std::string& script) {
    auto paths = files.matching("*/**/package.json");
    paths.resize(std::min(paths.size(), most_packages));
    return std::ranges::any_of(paths, [&](const Path& path) {
        return !is_incidental(path) && !has_word(path.str(), "test tests") &&
               !is_placeholder(Package(files, path).whole_text_of(script));
    });
}

std::string in_every_workspace(const Manager& manager, const std::string& script) {
    if (manager.program == "pnpm") return "pnpm --recursive --no-bail run " + script;
    if (manager.program == "bun") return "bun run --filter '*' " + script;
    if (manager.is_berry) return "yarn workspaces foreach --all --topological run " + script;
    // Yarn 1 stops at a workspace that lacks the script, and npm runs scripts in what Yarn 1 installed.
    return fmt::format("npm run {} --workspaces --if-present", script);
}

std::string run_script(const Manager& manager, const std::string& script) {
    return fmt::format("{} {}{}", manager.program, script == "test" && manager.program != "bun" ? "" : "run ", script);
}

// For a project with no script for its tests.
std::string bare_runner(const ProjectFiles& files, const Package& package, const Manager& manager) {
    const auto tests = files.sample(files.matching("test/ *.test.* *.spec.* /test.*"));
    if (mentions(tests, "bun:test") && manager.program == "bun") return "bun test";
    if (mentions(tests, "node:test")) return "node --test";
    for (const auto& runner : Strings{"vitest run", "jest", "mocha", "ava"}) {
        if (!trim(tests).empty() && contains(package.dependencies(), cut(runner, ' ').first))
            return (manager.is_berry ? "yarn " : "node_modules/.bin/") + runner;
    }
    return "";
}

Strings node_test_steps(const ProjectFiles& files, const std::vector<CiJob>& ci, const Package& package,
                        const Manager& manager, Stack& stack) {
    const auto script = test_script(package, ci);
    const bool is_monorepo = has_workspaces(files, package);
    Strings steps;
    if (script) {
        const auto text = package.whole_text_of(*script);
        // These runners watch for changes unless they believe that they are in CI.
        const bool may_watch = has_token(text, "vitest react-scripts craco react-app-rewired");
        steps = {(may_watch ? "CI=true " : "") + run_script(manager, *script)};
        if (watches(text) && has_token(text, "jest vitest mocha react-scripts"))
            steps[0] += fmt::format("{} --watch=false{}", manager.program == "npm" ? " --" : "",
                                    mentions(text, "--watchAll") ? " --watchAll=false" : "");
        if (*script != "test" && package.has_script("test"))
            stack.notices.push_back(fmt::format(
                "verify runs the script `{}`, since `test` needs a browser or the network, watches, or runs no tests",
                *script));
        if (needs_outside(text) && manager.program == "npm" && needs_outside(package.text_of_script("posttest")) &&
            !needs_outside(package.text_of_script("test"))) {
            steps = {fmt::format("{}npm test --ignore-scripts", may_watch ? "CI=true " : "")};
            if (package.has_script("pretest")) steps.insert(steps.begin(), "npm run pretest");
            stack.notices.emplace_back("verify leaves out `posttest`, which needs the network");
        } else if (needs_outside(text)) {
            stack.notices.emplace_back(
                "the `test` script seems to need a browser or the network, which a clean room lacks");
        }
    } else if (is_monorepo && a_workspace_has(files, "test")) {
        steps = {"CI=true " + in_every_workspace(manager, "test")};
    } else if (const auto runner = bare_runner(files, package, manager); !runner.empty()) {
        steps = {runner};
    } else {
        return {};
    }
    // Workspaces load each other's built files.
    const bool builds_workspaces = is_monorepo && !commands_with(ci, "build").empty() &&
                                   !contains(package.reached_from(script.value_or("test")), "build");
    if (needs_build(files, package, script.value_or("test")) || (builds_workspaces && package.has_script("build"))) {
        steps.insert(steps.begin(), run_script(manager, "build"));
    } else if (builds_workspaces && a_workspace_has(files, "build")) {
        steps.insert(steps.begin(), in_every_workspace(manager, "build"));
    }
    return steps;
}

}  // namespace

std::optional<Stack> node_stack(const ProjectFiles& files, const std::vector<CiJob>& ci) {
    if (!files.has("package.json") && !files.has_unignored("package-lock.json")) return std::nullopt;
    const Package package(files, "package.json");
    const auto manager = manager_of(files, package, ci);
    Stack stack{.family = "node", .name = manager.program, .allow = {"@npm"}};
    if (manager.program != "bun" || !manager.from_npm.empty()) expect_program(stack, "npm");
    auto steps = node_test_steps(files, ci, package, manager, stack);
    stack.has_tests = !steps.empty();
    if (!manager.from_npm.empty()) {
        const auto path = fmt::format("PATH={}/bin:$PATH", tools_folder);
        stack.setup = {fmt::format("npm install --global --prefix \"{}\" {}", tools_folder, manager.from_npm), path};
        steps.insert(steps.begin(), path);
        if (!is_installed(manager.program))
            stack.notices.push_back(manager.program + " is not installed, so setup gets it from the npm registry");
    }
    std::string variables;
    const auto dependencies = package.dependencies();
    for (const auto& name : stack_presets().keys("node.no_download")) {
        if (contains(dependencies, name)) variables += stack_presets().value("node.no_download." + name) + " ";
    }
    stack.setup.push_back(variables + manager.install);
    for (const char* table : {"/dependencies", "/devDependencies"}) {
        for (const auto& entry : object_at(package.json(), table)) {
            const auto source = entry.value().is_string() ? text_of(entry.value()) : "";
            const bool is_shorthand = contains(source, '/') && !contains(source, ':') && !source.starts_with('.');
            if ((is_shorthand || mentions_any(source, "github: github.com")) && !contains(stack.allow, "@github"))
                allow_for(stack, "@github", "package.json has a dependency from there");
        }
    }
    if (stack.has_tests) stack.suites = {join(steps, " && ")};
    return stack;
}

}  // namespace berm::stacks
