#include "laptop/loan/named_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agents/gathering.hpp"
#include "agents/git_hook_files.hpp"
#include "base/digest.hpp"
#include "git/status_memo.hpp"
#include "laptop/git/note.hpp"
#include "remote/lent_entry.hpp"
#include "settings/path_presets.hpp"

namespace berm::laptop {
namespace {

using remote::LentEntry;

class Lister {
public:
    Lister(Path top, std::vector<Globs> hidden) : top_(std::move(top)), hidden_(std::move(hidden)) {}

    [[nodiscard]] bool hides(const Path& path) const {
        const auto matches = [&](const Globs& globs) {
            return globs.match(path.relative_to(top_), is_real_folder(path)).has_value();
        };
        return !top_.empty() && path != top_ && top_.contains(path) && std::ranges::any_of(hidden_, matches);
    }

    // Follows no link. Sockets and devices are passed over.
    Result<> add(const Path& named, const Path& real, remote::Manifest& into) const {
        const auto status = status_of(real);
        if (!status || hides(real)) return {};
        if (S_ISLNK(status->st_mode))
            into.set(named.str(), LentEntry{.kind = LentEntry::Kind::link, .text = TRY(read_link(real))}.str());
        if (S_ISREG(status->st_mode))
            into.set(named.str(), LentEntry{LentEntry::Kind::file, static_cast<mode_t>(status->st_mode & 0777),
                                            modified_in_nanoseconds(*status), digest_of({stamp_of("", *status)})}
                                      .str());
        if (!S_ISDIR(status->st_mode)) return {};
        into.set(named.str(), LentEntry{LentEntry::Kind::folder}.str());
        for (const auto& name : TRY(list_folder(TRY(open_file(real, O_RDONLY | O_DIRECTORY)))))
            TRY(add(named / name, real / name, into));
        return {};
    }

private:
    Path top_;
    std::vector<Globs> hidden_;
};

// What of the path the mirror lacks, since git ignores it or it looks like a secret.
Result<std::vector<Path>> beyond_git(const Repository& repository, const Path& path, const Path& memos) {
    auto checkout = TRY(recall_checkout(repository, Wanted::names, memos));
    auto lacking = leave_out_secrets(repository.top, checkout);
    append(lacking, checkout.ignored);
    std::vector<Path> found;
    for (const auto& inner : lacking) {
        const auto whole = repository.top / inner;
        if (whole.contains(path) || path.contains(whole)) found.push_back(whole.contains(path) ? path : whole);
    }
    if (!found.empty()) return found;
    const auto around = Repository::around(is_real_folder(path) ? path : path.parent());
    const bool is_submodule = around && around->top != repository.top && repository.top.contains(around->top);
    return is_submodule ? beyond_git(*around, path, memos) : found;
}

Lister lister_for(const Path& top, const Note& note, const Settings& settings) {
    // Held-out tests go, as they do in git's part of the project. The rig keeps them from the task.
    std::vector<Globs> hidden{hidden_by(settings, top, HeldOut::shown)};
    for (const auto& lines : note.hidden) hidden.emplace_back(lines);
    return {top, std::move(hidden)};
}

void change_values(Options& options, const SettingSpec& spec, const std::function<Path(const Path&)>& change) {
    auto values = options.all(spec);
    for (auto& value : values) value = change(value).str();
    options.remove(spec).add(spec, values);
}

}  // namespace

Result<NamedFiles> list_named(const Call& call, const SettingSpec& spec, const Path& path, const Settings& settings) {
    const auto top = call.repository ? call.repository->top : Path();
    const auto note = call.repository ? TRY(Note::open(call.host, call.rig, *call.repository)) : Note{};
    const auto lister = lister_for(top, note, settings);

    NamedFiles listed;
    const bool is_for_workspace =
        (&spec == &setting::copy || &spec == &setting::carry) && call.repository && top.contains(path);
    if (!is_for_workspace) {
        const auto real = TRY(real_path(path));
        if (lister.hides(path) || lister.hides(real))
            return fail("--{}: {} is hidden, so it stays on the laptop. Take it out of `hide`", spec.name, path);
        if (!is_folder(real) && !S_ISREG(status_of(real).value_or(FileStatus{}).st_mode))
            return fail("--{}: {} is a socket, pipe or device. Name a file or a folder", spec.name, path);
        TRY(lister.add(path, real, listed.manifest));
        return listed;
    }
    const auto inner = path.relative_to(top);
    const auto roots =
        lister.hides(path) ? std::vector<Path>{} : TRY(beyond_git(*call.repository, path, note.folder / "memos"));
    if (roots.empty())
        listed.notices.push_back(
            lister.hides(path) ? fmt::format("{} stays hidden, though it was asked for with --copy or --carry", inner)
                               : fmt::format("{} needs no --carry or --copy: git does not ignore it", inner));
    // The rig finds the item by the named path, whatever of it is sent.
    listed.manifest.set(path.str(),
                        LentEntry{is_real_folder(path) ? LentEntry::Kind::folder : LentEntry::Kind::text}.str());
    std::vector<Path> sent;
    for (const auto& root : roots) {
        if (lister.hides(root)) continue;
        // A link on the way could lead anywhere.
        if (TRY(real_path(root.parent())) != root.parent())
            return fail("--{}: {} lies behind a link. Name the place that the link leads to", spec.name, root);
        TRY(lister.add(root, root, listed.manifest));
        sent.push_back(root);
    }
    listed.manifest.set(fmt::format("/{}/ignored", Shelf::name),
                        LentEntry{.kind = LentEntry::Kind::text, .text = nul_terminated(sent)}.str());
    return listed;
}

Result<NamedFiles> list_git_hooks(const Call& call, const Settings& settings) {
    using Kind = LentEntry::Kind;
    const auto& repository = call.repository.value();
    const auto& top = repository.top;
    auto hooks = agents::hooks_of_checkout(repository);
    NamedFiles listed;
    if (hooks.files.empty() && hooks.setting.empty()) return listed;
    const auto note = TRY(Note::open(call.host, call.rig, repository));
    const auto lister = lister_for(top, note, settings);
    const auto ignored = hooks.setting.empty()
                             ? std::vector<Path>{}
                             : TRY(recall_checkout(repository, Wanted::names, note.folder / "memos")).ignored;
    std::erase_if(hooks.files, [&](const auto& file) {
        const auto holds_it = [&](const Path& path) { return path.contains(file.place); };
        return lister.hides(top / file.place) ||
               (!Path(".git").contains(file.place) && std::ranges::none_of(ignored, holds_it));
    });
    Strings changed;
    for (const auto& [source, place, link] : hooks.files) {
        const auto text = link.empty() ? agents::small_text_of(source) : "";
        // A compiled hook is for the laptop's system. The rig names what is missing.
        if (link.empty() && (text.empty() || contains(text, '\0'))) continue;
        LentEntry entry{Kind::text, static_cast<mode_t>(access(source.c_str(), X_OK) == 0 ? 0755 : 0644), 0,
                        agents::script_without_secrets(text)};
        if (entry.text != text) changed.push_back(place.str());
        if (!link.empty()) entry = {.kind = Kind::link, .text = link};
        if (top.contains(link)) {
            entry.text = Path(link).relative_to(top).str();
            for (auto up = std::ranges::count(place.str(), '/'); up > 0; --up) entry.text.insert(0, "../");
        }
        listed.manifest.set("/checkout/" + place.str(), entry.str());
    }
    if (!changed.empty())
        listed.notices.push_back("what looks like a secret was removed from these git hooks: " + some_of(changed));
    listed.manifest.set(fmt::format("/{}/hooks", Shelf::name),
                        LentEntry{.kind = Kind::text, .text = agents::describe_for_rig(hooks, top)}.str());
    return listed;
}

void settle_typed_paths(Call& call) {
    const auto top = call.repository ? call.repository->top : Path("/.berm/no-project");
    for (const auto* spec : {&setting::copy, &setting::carry}) {
        change_values(call.arguments.sandbox, *spec, [&](const Path& path) {
            const auto place = real_path(path.parent()).value_or(path.parent()) / path.name();
            return top.contains(place) || top.contains(path) ? place : call.host.in_box(path);
        });
    }
    for (const auto* spec : {&setting::devcontainer, &setting::compose}) {
        for (auto* options : {&call.arguments.sandbox, &call.arguments.options})
            change_values(*options, *spec,
                          [&](const Path& path) { return top.contains(path) ? path.relative_to(top) : path; });
    }
}

}  // namespace berm::laptop
