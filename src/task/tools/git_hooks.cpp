#include "task/tools/git_hooks.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "git/status_memo.hpp"
#include "layers/setup_layer.hpp"
#include "settings/lent.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::tools {
namespace {

// In the work tree, what git tracks is there already, or was deleted on purpose.
Result<std::vector<Hooks::File>> files_lacking(const Hooks& hooks, const Repository& repository,
                                               const LayerStore& layers, const Workspace& workspace) {
    const Globs hidden(workspace.given.hidden);
    std::optional<Checkout> checkout;
    std::vector<Hooks::File> lacking;
    for (const auto& file : hooks.files) {
        if (hidden.match(file.place)) continue;
        if (!Path(".git").contains(file.place)) {
            if (find_in_layers(workspace.plan.layers, file.place)) continue;
        }
        if (!Path(".git").contains(file.place) && !hooks.is_lent) {
            if (!checkout) checkout = TRY(recall_checkout(repository, Wanted::names, layers.memos()));
            if (std::ranges::none_of(checkout->ignored, [&](const Path& path) { return path.contains(file.place); }))
                continue;
        }
        lacking.push_back(file);
    }
    return lacking;
}

}  // namespace

Hooks find_hooks(const Repository& repository) {
    const auto host = Host::find();
    const auto shelf = host ? Shelf::around(*host, repository.top) : std::nullopt;
    if (!shelf) return agents::hooks_of_checkout(repository);
    const auto item = shelf->item(item_for_git_hooks(shelf->on_laptop(repository.top)));
    return agents::lent_hooks(contents_of(item / Shelf::name / "hooks"), item / "checkout", repository.top);
}

Result<> add_hooks(const Hooks& hooks, const Repository& repository, LayerStore& layers, Workspace& workspace) {
    auto& seeds = workspace.plan.seeds;
    const auto config = std::ranges::find(seeds, Path(".git/config"), &PlannedFile::path);
    if (!hooks.setting.empty() && config != seeds.end())
        config->content += fmt::format("[core]\n\thooksPath = {}\n", git_quoted(hooks.setting));
    if (hooks.files.empty()) return {};

    std::vector<PlannedFile> files;  // a link has no mode, and its text as content
    Strings stamps;
    Strings changed;
    Strings unread;
    for (const auto& [source, place, link] : TRY(files_lacking(hooks, repository, layers, workspace))) {
        const auto text = link.empty() ? small_file(source) : link;
        if (!text) {
            unread.push_back(place.str());
            continue;
        }
        const bool is_script = link.empty() && !contains(*text, '\0');
        const mode_t mode = access(source.c_str(), X_OK) == 0 ? 0755 : 0644;
        const auto& file = files.emplace_back(place, is_script ? agents::script_without_secrets(*text) : *text,
                                              link.empty() ? mode : 0);
        if (file.content != *text) changed.push_back(place.str());
        append(stamps, {place.str(), file.content, std::to_string(file.mode)});
        if (!Path(".git").contains(place)) workspace.given.carried.push_back(place);
    }
    if (!changed.empty())
        workspace.notices.push_back("what looks like a secret was removed from these git hooks: " + some_of(changed));
    if (!unread.empty())
        workspace.notices.push_back("git hooks that are over 1M, or cannot be read, were left out: " + some_of(unread));
    if (files.empty()) return {};

    const auto id = fmt::format("hooks_{}-{}", digest_of({repository.top.str()}), digest_of(stamps));
    TRY(layers.ensure(id, [&](const Path& draft) -> Result<> {
        TRY(make_folders(draft / "files"));
        const auto top = TRY(open_file(draft / "files", O_PATH | O_DIRECTORY));
        for (const auto& [place, content, mode] : files) {
            const auto folder = TRY(make_folders_beneath(top, place.parent()));
            if (status_of(folder, place.name())) continue;
            TRY(mode != 0 ? write_file(draft / "files" / place, content, mode)
                          : check(symlinkat(content.c_str(), folder.get(), place.name().c_str()), "link", place.str()));
        }
        return {};
    }));
    workspace.given.carried_layers.push_back(id);
    workspace.plan.layers.push_back(layers.path_of(id) / "files");
    return {};
}

}  // namespace berm::tools
