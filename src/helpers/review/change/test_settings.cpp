#include "helpers/review/change/test_settings.hpp"

#include <fnmatch.h>

#include <set>

#include "helpers/review/change/document.hpp"

namespace berm::review::change {
namespace {

constexpr std::array makefile_names{"Makefile", "makefile", "GNUmakefile"};
constexpr std::array script_runners{"npm",   "yarn",  "pnpm",         "bun",         "--run",       "turbo",
                                    "run-s", "run-p", "concurrently", "npm-run-all", "npm-run-all2"};
// Following calls takes time by the square of the number of scripts. Past this many, every script counts.
constexpr std::size_t most_followed_scripts = 1000;

// The test scripts, with those that they call and those that npm runs around any of them.
Document test_scripts_of(const Document& package) {
    auto others = part_of(package, {"scripts *"});
    if (others.size() > most_followed_scripts) return others;
    Document reached;
    std::set<std::string> seen;
    for (Strings wanted{"test", "test:*"}; !wanted.empty();) {
        const auto pattern = std::move(wanted.back());
        wanted.pop_back();
        if (!seen.insert(pattern).second) continue;
        if (seen.size() > most_followed_scripts) return others;
        for (const auto& [key, values] : others) {
            if (key[1] != pattern && fnmatch(pattern.c_str(), key[1].c_str(), 0) != 0) continue;
            if (!reached.emplace(key, values).second) continue;
            append(wanted, {"pre" + key[1], "post" + key[1]});
            bool is_call = false;
            const auto command = join(values, " ");
            for (const auto word : words_of(command, " \t\n\"'&|;()")) {
                if (is_call) wanted.emplace_back(word.starts_with("npm:") ? word.substr(4) : word);
                is_call = is_call || contains(script_runners, word);
            }
        }
    }
    // npm runs these two even where there is no test script.
    reached.merge(part_of(package, {"scripts pretest", "scripts posttest"}));
    return reached;
}

Document cargo_test_part(const Document& manifest) {
    auto part = part_of(manifest, {"test", "lib test", "lib doctest", "lib harness", "package autotests",
                                   "workspace default-members", "profile test"});
    // Targets are keyed by name, since a new target shifts the numbers of the others.
    for (const auto& [key, values] : part_of(manifest, {"* * test", "* * harness"})) {
        if (key[0] == "bin" || key[0] == "example")
            part[{key[0], join(values_at(manifest, {key[0], key[1], "name"}), ""), key[2]}] = values;
    }
    return part;
}

bool is_test_target(std::string_view target) {
    const auto words = words_of(target, "-_");
    return target == ".IGNORE" || target == "check" ||
           (!contains(target, '.') && !contains(target, '/') && (contains(words, "test") || contains(words, "tests")));
}

// The rules of the test targets, and the variables that name their programs.
Document makefile_test_part(std::string_view text) {
    Document part;
    std::map<std::string_view, Strings> assignments;
    std::set<std::string_view> programs{"SHELL", ".SHELLFLAGS", "MAKEFLAGS"};
    Strings* rule = nullptr;
    bool continues = false;
    for (const auto line : words_of(text, "\r\n")) {
        if (std::exchange(continues, line.ends_with('\\')) || line.starts_with('\t')) {
            if (rule == nullptr) continue;
            rule->emplace_back(trim(line));
            const auto words = words_of(line, " \t@-+(){}");
            if (words.size() > 1 && words[0] == "$") programs.insert(words[1]);
        } else if (const auto mark = line.find_first_of(":=#"); mark != std::string_view::npos && line[mark] != '#') {
            const auto names = words_of(line.substr(0, mark), " \t?+!");
            const bool assigns = line.substr(std::min(line.find_first_not_of(':', mark), line.size())).starts_with('=');
            if (assigns && !names.empty()) assignments[names.back()].emplace_back(trim(line));
            rule = !assigns && std::ranges::any_of(names, is_test_target) ? &part[{std::string(line.substr(0, mark))}]
                                                                          : nullptr;
            if (rule != nullptr) rule->emplace_back(trim(cut(line, '#').first));
        }
    }
    if (part.empty()) return part;
    for (const auto name : programs) part[{"$", std::string(name)}] = assignments[name];
    return part;
}

// Nothing where the manifest cannot be read.
std::optional<Document> test_part_of(const std::string& name, std::string_view text) {
    if (contains(makefile_names, name)) return makefile_test_part(text);
    const auto other_format = name == "setup.cfg" ? Format::ini : Format::toml;
    const auto whole = parse_document(name == "package.json" ? Format::json : other_format, text);
    if (!whole) return std::nullopt;
    if (name == "Cargo.toml") return cargo_test_part(*whole);
    if (name == "setup.cfg") return part_of(*whole, {"tool:pytest", "pytest", "options.entry_points pytest11"});
    if (name == "pyproject.toml")
        return part_of(*whole, {"tool pytest", "project entry-points pytest11", "tool poetry plugins pytest11"});
    auto part = part_of(*whole, {"jest", "mocha", "ava", "vitest", "tap", "nyc", "c8"});
    part.merge(test_scripts_of(*whole));
    return part;
}

}  // namespace
}  // namespace berm::review::change

namespace berm::review {

bool test_settings_differ(const Path& manifest, std::string_view before, std::string_view after) {
    if (before == after || !has_test_settings(manifest)) return false;
    const auto now = change::test_part_of(manifest.name(), after);
    return !now || *now != change::test_part_of(manifest.name(), before).value_or(change::Document{});
}

}  // namespace berm::review
