#include "laptop/loan/trust.hpp"

#include <unistd.h>

#include "agents/fitting.hpp"
#include "base/console.hpp"
#include "base/tree.hpp"
#include "commands/options.hpp"
#include "git/status_memo.hpp"
#include "laptop/git/note.hpp"
#include "planner/planner.hpp"
#include "settings/path_presets.hpp"
#include "toml/toml_file.hpp"

namespace berm::laptop {
namespace {

using Text = std::optional<std::string>;

constexpr const char* file_of_text = "trust";
constexpr const char* file_of_paths = "trust-agent-paths";  // each is ended by a NUL

Result<Path> folder_of(const Call& call, const Repository& repository) {
    return TRY(Note::open(call.host, call.rig, repository)).folder;
}

std::string line_of(std::string_view source, std::string_view opens, std::string_view value) {
    return inert(fmt::format("  {:14} {} {}", source, opens, value)) + "\n";
}

Result<> reconfigure(Call& call) {
    call.configuration = TRY(configure(call, call.repository.value(), call.arguments.sandbox));
    return {};
}

Result<> ask_for_trust(Call& call, protocol::LentTrust& told) {
    const auto& repository = call.repository.value();
    const auto& options = call.arguments.options;
    const auto folder = TRY(folder_of(call, repository));
    const auto text = TRY(read_settings_file(repository.top / project_file_name));
    const auto load = [&](bool trusted) {
        const auto file = text ? std::optional(ProjectFile{*text, trusted, Author::stranger}) : std::nullopt;
        return Configuration::load(call.host, repository.top, file, {});
    };
    const auto view = TRY(view_of_project(call, TRY(load(true)).settings));
    told.agent_paths = TRY(agents::paths_that_need_trust(call.host, sketch_of_sandbox(call), view));

    const bool is_new = text && text != TRY(trusted_project_file(call.host, call.rig, repository));
    std::string shown;
    for (const auto& given : is_new ? TRY(load(false)).left_out : std::vector<SettingValue>{})
        shown += line_of(given.source, given.spec->opens, given.value);
    auto paths = told.agent_paths;
    std::erase_if(paths, view.is_trusted);
    for (const auto& path : paths) shown += line_of("agent files", setting::copy.opens, path.str());
    told.trusts_agent_paths = paths.empty();

    if (!options.has(cli::yes_option)) {
        // The rig then lists it all, and refuses.
        if (shown.empty() || options.has(json_option) || isatty(STDIN_FILENO) == 0) return {};
        call.channel.terminal().lend();
        print(fmt::format("The project asks for more than you allow. Trusted on {}, it:\n{}", call.rig, shown));
        const bool agrees = cli::confirm("Trust this exact text, in this repository?");
        call.channel.terminal().look();
        if (!agrees) return refuse("the project is not trusted. In a script, `berm trust --yes` trusts it");
        told.has_shown = true;
    }
    if (is_new) TRY(trust_project_file(call, *text));
    if (!paths.empty())
        TRY(replace_file(folder / file_of_paths, contents_of(folder / file_of_paths) + nul_terminated(paths),
                         Durability::on_disk));
    told.trusts_agent_paths = true;
    if (is_new || !paths.empty()) say("trusted. Any edit withdraws that, as does `berm trust --revoke`");
    return {};
}

}  // namespace

Result<Text> trusted_project_file(const Host& host, const std::string& rig, const Repository& repository) {
    const auto file = TRY(Note::open(host, rig, repository)).folder / file_of_text;
    return exists(file) ? Text(TRY(read_file(file))) : std::nullopt;
}

Result<> trust_project_file(Call& call, const std::string& text) {
    TRY(replace_file(TRY(folder_of(call, call.repository.value())) / file_of_text, text, Durability::on_disk));
    return reconfigure(call);
}

Result<agents::ProjectView> view_of_project(const Call& call, const Settings& settings) {
    if (!call.repository) return agents::ProjectView{.is_trusted = [](const Path& /*path*/) { return false; }};
    const auto& checkout = *call.repository;
    const auto& common = checkout.common_directory;
    const auto folder = TRY(folder_of(call, checkout));
    const auto trusted = settings.untrusted ? "" : contents_of(folder / file_of_paths);
    return agents::ProjectView{.main_checkout = common.name() == ".git" ? common.parent() : checkout.top,
                               .ignored = TRY(recall_checkout(checkout, Wanted::names, folder / "memos")).ignored,
                               .requested = TRY(requested_from_project(settings, checkout.top)),
                               .hidden = hidden_by(settings, checkout.top),
                               .is_trusted = [trusted](const Path& path) { return agents::lists_path(trusted, path); }};
}

Plan sketch_of_sandbox(const Call& call) {
    // A project that the rig clones has no files here.
    const auto top = call.repository ? call.repository->top : Path("/.berm/no-project");
    return {.project = top,
            .directory = call.repository ? call.directory : top,
            .home = call.host.home,
            .user = identity_in_box(),
            .concealed = {call.host.data, call.repository ? call.repository->common_directory : top}};
}

Result<protocol::LentTrust> settle_trust(Call& call) {
    const auto& repository = call.repository.value();
    protocol::LentTrust told;
    if (call.is("trust") && call.arguments.options.has(cli::revoke_option)) {
        for (const char* name : {file_of_text, file_of_paths})
            TRY(remove_tree(TRY(folder_of(call, repository)) / name));
        TRY(reconfigure(call));
    } else if (call.is("trust")) {
        TRY(ask_for_trust(call, told));
    }
    told.project_file = TRY(trusted_project_file(call.host, call.rig, repository));
    return told;
}

}  // namespace berm::laptop
