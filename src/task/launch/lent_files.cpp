#include "task/launch/lent_files.hpp"

#include "base/digest.hpp"
#include "base/tree.hpp"
#include "layers/hidden.hpp"
#include "remote/manifest.hpp"
#include "task/launch/agent_files.hpp"

namespace berm {
namespace {

Result<> add_layer(const LentPath& lent, const Path& top, LayerStore& layers, Workspace& workspace) {
    const Globs hidden(workspace.given.hidden);
    const auto source = lent.shelf.item(lent.item) / top.relative_to("/");
    const auto listed = contents_of(lent.ignored_list());
    std::vector<Path> paths;
    for (const Path path : split(listed, '\0')) {
        const auto inner = top.contains(path) ? path.relative_to(top) : Path();
        if (!inner.empty() && exists(source / inner) && !hidden.match(inner, is_folder(source / inner)))
            paths.push_back(inner);
    }
    if (paths.empty()) return {};
    const auto id = fmt::format("{}-{}", slot_of_lent(lent.item),
                                digest_of({stamp_of_tree(source), top.str(), digest_of(hidden.lines())}));
    TRY(layers.ensure(id, [&](const Path& draft) -> Result<> {
        for (const auto& path : paths) {
            TRY(make_folders((draft / "files" / path).parent()));
            TRY(copy_tree(source / path, draft / "files" / path));
        }
        return remove_hidden(draft / "files", {}, hidden);
    }));
    auto& carried = workspace.given.carried_layers;
    if (contains(carried, id)) return {};
    carried.insert(carried.begin(), id);
    workspace.plan.layers.insert(workspace.plan.layers.begin(), layers.path_of(id) / "files");
    for (const auto& path : paths) carry_as_ignored(path, workspace);
    return {};
}

}  // namespace

Result<std::optional<agents::LentContext>> lent_context_of(const TaskContext& context, const std::string& agent) {
    const auto& configuration = context.configuration;
    if (configuration.loan.empty() || !configuration.shelf) return std::nullopt;
    const auto digest = contents_of(configuration.loan / ("agent-" + agent));
    auto lent = remote::Manifest::load(configuration.shelf->context(digest)).beneath("");
    if (!lent.contains("about"))
        return fail(
            "the laptop has not sent what {} reads. Name the agent there, on the command line or in config.toml",
            agent);
    return agents::LentContext{std::move(lent), *configuration.shelf, context.task.folder.path() / "lent"};
}

Result<> add_lent_files(const TaskContext& context, Purpose purpose, LayerStore& layers, Workspace& workspace) {
    const auto& configuration = context.configuration;
    if (!configuration.shelf || (!has_export(purpose) && purpose != Purpose::verify)) return {};
    const auto top = configuration.shelf->on_laptop(context.repository.top);
    auto named = configuration.settings.copy;
    if (has_export(purpose)) append(named, configuration.settings.carry);
    for (const Path path : named) {
        const auto lent = LentPath::of(path);
        // A clean room gets no build output, whichever option brought it.
        if (lent && top.contains(lent->on_laptop) && (has_export(purpose) || !is_folder(path)))
            TRY(add_layer(*lent, top, layers, workspace));
    }
    return {};
}

std::string slot_of_lent(const std::string& item) {
    return "lent_" + item;
}

}  // namespace berm
