#include "base/console.hpp"
#include "cli/command.hpp"
#include "cli/selection.hpp"
#include "task/project_file.hpp"

namespace berm::cli {
namespace {

std::string list_of(const std::vector<Setting>& opened, const std::optional<std::string>& earlier_text) {
    const auto earlier = parse_settings(earlier_text.value_or(""), "").value_or(std::vector<Setting>{});
    std::string text;
    for (const auto& setting : opened) {
        const auto is_same = [&](const Setting& old) { return old.key == setting.key && old.value == setting.value; };
        const bool is_new = earlier_text && std::ranges::none_of(earlier, is_same);
        text += inert(fmt::format("  {:14} {} {}{}", setting.source, setting.key->opens, setting.value,
                                  is_new ? "  (new)" : "")) +
                "\n";
    }
    return text;
}

Result<int> trust(const Arguments& arguments) {
    const auto& options = arguments.options;
    const auto project = TRY(Project::here());
    const auto& top = project.repository.top;
    TRY(prepare_data_folder(project, project.repository));
    if (options.has("revoke")) {
        TRY(set_trusted_text(project, std::nullopt));
        say(fmt::format("{} is not trusted, so it can only tighten", project_file_name));
        return 0;
    }
    const auto file = TRY(read_project_file(project, project.repository));
    if (!file) return fail("{} has no {}. `berm init` writes one", top, project_file_name);
    const auto opened = TRY(Configuration::load(project.host, top, ProjectFile{file->text, false}, {})).left_out;
    TRY(Configuration::load(project.host, top, ProjectFile{file->text, true}, {}));

    if (options.has("json")) {
        std::vector<PlanRow> rows;
        rows.reserve(opened.size());
        for (const auto& setting : opened)
            rows.push_back({setting.key->name, setting.value, setting.source, file->trusted || options.has("yes")});
        print(trust_as_json(file->trusted || options.has("yes"), rows));
    } else if (opened.empty()) {
        print(fmt::format("{} only tightens, so it holds as it is.\n", project_file_name));
    } else {
        print(fmt::format("{} {}:\n{}", project_file_name,
                          file->trusted ? "is trusted. It" : "asks for more than you allow. Trusted, it",
                          list_of(opened, TRY(trusted_text(project.store)))));
    }
    if (file->trusted || (opened.empty() && !options.has("yes"))) return 0;
    if (!options.has("yes") && (options.has("json") || !confirm("Trust this exact text, in this repository?")))
        return refuse("{} is not trusted. In a script, `berm trust --yes` trusts it", project_file_name);
    // What was shown, even if the file has changed since.
    TRY(set_trusted_text(project, file->text));
    say("trusted. Any edit withdraws that, as does `berm trust --revoke`");
    return 0;
}

}  // namespace

Command trust_command() {
    return {.name = "trust",
            .summary = "Show what the project's berm.toml would open, and trust its exact text",
            .run = trust,
            .options = {{"yes", Takes::nothing, "", "Do not ask"},
                        {"revoke", Takes::nothing, "", "Withdraw the trust"},
                        json_option}};
}

}  // namespace berm::cli
