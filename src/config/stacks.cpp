#include "config/stacks.hpp"

#include <map>

#include "base/files.hpp"
#include "config/path_presets.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

constexpr std::string_view stacks_text =
#include "stacks.toml.inc"
    ;

constexpr std::array test_folders{"test", "tests", "spec", "__tests__", "src/test", "e2e"};

using Stack = std::map<std::string, Strings>;

// Of each family, the first that the project has.
std::vector<Stack> stacks_of(const Path& project) {
    std::vector<Stack> all;
    for (const auto& entry : unpack_toml(stacks_text)) {
        if (all.empty() || all.back()["name"].front() != entry.key.at(1))
            all.push_back({{"family", {entry.key.at(0)}}, {"name", {entry.key.at(1)}}});
        all.back()[entry.key.back()] = entry.texts();
    }
    std::vector<Stack> found;
    for (auto& stack : all) {
        const auto is_akin = [&](const Stack& other) { return other.at("family") == stack.at("family"); };
        // Many projects have a Makefile beside their real build.
        if (std::ranges::any_of(found, is_akin) || (stack.contains("last_resort") && !found.empty())) continue;
        if (std::ranges::any_of(stack["marks"], [&](const std::string& mark) { return exists(project / mark); }))
            found.push_back(std::move(stack));
    }
    return found;
}

// Commented out, with an example, where nothing was found.
std::string command_line(std::string_view key, const Strings& commands, std::string_view example) {
    if (commands.empty()) return fmt::format("# {} = \"{}\"\n", key, example);
    return fmt::format("{} = \"{}\"\n", key, join(commands, " && "));
}

std::string list_line(std::string_view key, const Strings& items, std::string_view example) {
    if (items.empty()) return fmt::format("# {} = [\"{}\"]\n", key, example);
    return fmt::format("{} = [\"{}\"]\n", key, join(items, "\", \""));
}

}  // namespace

StarterFile starter_file(const Path& project) {
    Stack all;
    for (const auto& stack : stacks_of(project)) {
        for (const auto& [field, values] : stack) append(all[field], values);
    }
    if (all.contains("verify") ||
        std::ranges::any_of(test_folders, [&](const char* folder) { return is_folder(project / folder); }))
        all["freeze"] = {tests_preset};
    return {
        all["name"],
        "# How berm treats this project. `berm explain` shows the effect; after an edit, run `berm trust`.\n\n"
        "# What installs the dependencies, and what shows that the work is right.\n" +
            command_line("setup", all["setup"], "./install-dependencies") +
            command_line("verify", all["verify"], "make test") +
            "\n# What a task may not change (@tests is every test, and the runner's settings), and may not read.\n" +
            list_line("freeze", all["freeze"], tests_preset) + list_line("hide", {}, "config/production.yml") +
            "\n[network]\n# A registry's preset allows downloads, and no uploads.\n" +
            list_line("allow", all["allow"], "@npm") + "\n[commands]\n" + list_line("ask", {}, "make deploy") +
            list_line("never", {}, "terraform destroy"),
        all["family"], join(all["setup"], " && ")};
}

}  // namespace berm
