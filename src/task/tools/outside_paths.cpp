#include "task/tools/outside_paths.hpp"

#include <set>

#include "base/process.hpp"
#include "boundary/view/toolchains.hpp"
#include "git/status_memo.hpp"
#include "layers/carried_layer.hpp"
#include "layers/setup_layer.hpp"
#include "settings/path_presets.hpp"
#include "task/store/project_file.hpp"
#include "task/tools/git_hooks.hpp"
#include "task/tools/linked_programs.hpp"

namespace berm::tools {
namespace {

struct OutsidePath {
    Path by;
    Path inside;  // where the task will look for it
    Path real;
    bool may_be_trusted = false;
};

bool is_installed_program(const Path& real) {
    return real.parent().name() == "bin" && is_program(real);
}

// The home's dot files are settings and logins, apart from the programs that version managers keep there.
bool may_be_trusted(const Plan& plan, const Host& host, const Path& inside, const Path& real) {
    const bool is_dot_file = host.home.contains(real) && real.relative_to(host.home).str().starts_with('.');
    return may_be_linked(plan, host, real) && (!is_dot_file || is_installed_program(real)) &&
           (inside.str() + real.str()).find_first_of("\t\n") == std::string::npos;
}

std::vector<OutsidePath> out_of_reach(const Plan& plan, const Host& host, const std::vector<NamedPath>& named) {
    std::vector<OutsidePath> found;
    std::set<Path> seen;
    for (const auto& [by, path] : named) {
        const auto inside = host.in_box((path.is_absolute() ? path : plan.project / path).normal());
        if (is_within_reach(plan, inside) || !seen.insert(inside).second) continue;
        if (const auto real = real_path(inside); real && !plan.project.contains(*real))
            found.push_back({by, inside, *real, may_be_trusted(plan, host, inside, *real)});
    }
    return found;
}

// Trust is in where a path led at the time, since a link on the way can change.
std::string line_of(const OutsidePath& path) {
    return fmt::format("{}\t{}", path.inside, path.real);
}

// Beside a layer's files, so that it goes when the layer does.
std::string names_kept_for(const Path& files) {
    const auto note = files.parent() / "named-paths";
    if (auto known = read_file(note)) return std::move(*known);
    std::string text;
    for (const auto& [by, path] : paths_named_in(files, [](const Path& /*path*/) { return false; }))
        text += by.str() + '\0' + path.str() + '\0';
    best_effort(replace_file(note, text, Durability::cached));
    return text;
}

}  // namespace

std::vector<NamedPath> paths_named_in_layers(const WorkspacePlan& workspace, const Path& project) {
    std::vector<NamedPath> found;
    for (const auto& layer : workspace.layers) {
        if (layer.name() != "files" || layer.parent() == workspace.setup) continue;
        const auto text = names_kept_for(layer);
        const auto fields = split(text, '\0');
        for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
            const NamedPath named{fields[at], fields[at + 1]};
            // A layer above may have replaced the file.
            if (!project.contains(named.path) && find_in_layers(workspace.layers, named.by) == layer / named.by)
                found.push_back(named);
        }
    }
    return found;
}

Strings notices_on_outside(const Plan& plan, const Host& host, const std::vector<NamedPath>& named) {
    Strings offered;
    Strings refused;
    for (const auto& path : out_of_reach(plan, host, named))
        (path.may_be_trusted ? offered : refused)
            .push_back(fmt::format("{} (from {})", host.abbreviated(path.inside), path.by));
    Strings notices;
    if (!offered.empty()) {
        notices.push_back(fmt::format("outside the project, so left out: {}. `berm trust` or --copy brings them in",
                                      some_of(offered)));
    }
    if (!refused.empty())
        notices.push_back("outside the project, and left out since they may hold secrets: " + some_of(refused));
    return notices;
}

Result<PathsToTrust> paths_to_trust(const Project& project, const Settings& settings) {
    const auto& host = project.host;
    const auto& repository = project.repository;
    const auto& top = repository.top;
    const auto checkout = TRY(inspect_checkout(repository));
    // Only the user's own checkout may ask, and not a task's work.
    if (checkout.branch.starts_with("agent/")) return PathsToTrust{};
    std::set<Path> absent(checkout.ignored.begin(), checkout.ignored.end());
    absent.insert(checkout.nested_repositories.begin(), checkout.nested_repositories.end());
    for (const auto& carried : find_dependencies(top, checkout.ignored)) absent.erase(carried.path);
    const auto hidden = hidden_by(settings, top);
    auto named = paths_named_in(
        top, [&](const Path& path) { return absent.contains(path) || hidden.match(path, is_real_folder(top / path)); });
    append(named, find_hooks(repository).named);

    Plan plan{.project = top, .home = host.home, .concealed = {host.data, repository.common_directory}};
    plan.shares = find_toolchains(host, top, plan.concealed, environment_variable("PATH"));
    const auto known = TRY(trusted_text(project.store, Trusted::outside_paths)).value_or("");
    PathsToTrust paths{.is_trusted = true};
    for (const auto& path : out_of_reach(plan, host, named)) {
        if (!path.may_be_trusted) continue;
        auto shown = path.inside == path.real ? path.real.str() : fmt::format("{} -> {}", path.inside, path.real);
        if (is_installed_program(path.real)) shown += ", with its bin, lib and share";
        paths.named.emplace_back(path.by.str(), std::move(shown));
        paths.text += line_of(path) + "\n";
        paths.is_trusted = paths.is_trusted && contains(split(known, '\n'), line_of(path));
    }
    return paths;
}

void add_trusted_paths(Toolbox& box, std::string_view trusted) {
    constexpr std::size_t most_folders_screened = 5000;
    auto& plan = box.plan;
    for (const auto line : split(trusted, '\n')) {
        const Path inside = cut(line, '\t').first;
        const Path real = cut(line, '\t').second;
        if (real_path(inside).value_or("") != real) continue;
        if (is_installed_program(real)) {
            if (!plan.image) add_program(box, inside);
        } else if (auto* share = show_linked(plan, box.host, real, inside, most_folders_screened)) {
            // As with --copy, the task's writes to it count as work.
            share->required = true;
        }
    }
}

}  // namespace berm::tools
