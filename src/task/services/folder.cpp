#include "task/services/folder.hpp"

#include "base/tree.hpp"
#include "boundary/sandbox/root.hpp"

namespace berm::services {
namespace {

Path note_of(const Folder& folder, const std::string& service) {
    return folder.running() / service / "note";
}

// A kill at any step leaves the volume in the sandbox, or in its new place.
Result<> take_volumes(const Tier& tier, const Folder& folder, const std::string& service, std::string_view listed) {
    const auto left = TRY(tier.left_files(folder.state(service), folder.staged(service) / "live"));
    if (!left.rest.empty()) return fail("{}", join(left.notices, "; "));
    for (const auto line : split(listed, '\n')) {
        const auto [number, name] = cut(line, ' ');
        const auto written = confine::State{left.folder}.share(parse_unsigned(number).value_or(0));
        if (!is_real_folder(written)) continue;
        TRY(remove_tree(folder.volumes() / name));
        TRY(move_tree(written, folder.volumes() / name));
    }
    return {};
}

}  // namespace

Result<> note_running(const Folder& folder, const std::string& service, const Tier& tier, const OwnVolumes& volumes) {
    auto text = tier.name() + "\n";
    for (const auto& [number, name] : volumes) text += fmt::format("{} {}\n", number, name);
    TRY(make_folders(folder.running() / service, 0700));
    return replace_file(note_of(folder, service), text, Durability::cached);
}

Result<> settle(const Tiers& tiers, const Folder& folder, Volumes volumes) {
    std::map<std::string, const Tier*> started;
    // All end first, since one may write to another's volume.
    for (const auto& service : names_in(folder.running())) {
        const auto note = contents_of(note_of(folder, service));
        if (note.empty() || !exists(folder.state(service))) continue;
        started[service] = TRY(tiers.find(std::string(cut(note, '\n').first)));
        TRY(started[service]->kill(folder.state(service)));
    }
    for (const auto& [service, tier] : started) {
        const auto note = contents_of(note_of(folder, service));
        if (const auto listed = cut(note, '\n').second; volumes == Volumes::kept && !listed.empty()) {
            if (const auto taken = take_volumes(*tier, folder, service, listed); !taken)
                return fail("cannot keep the volumes of {}, which stay in {}: {}", service, folder.state(service),
                            taken.error().message);
        }
        TRY(note_running(folder, service, *tier, {}));
        TRY(tier->discard(folder.state(service)));
    }
    return remove_tree(folder.running());
}

}  // namespace berm::services
