#include "tiers/vm/layout.hpp"

#include <ranges>

#include "base/digest.hpp"
#include "tiers/vm/monitors.hpp"

namespace berm::vm {
namespace {

using namespace confine;
using protocol::GuestMount;
using Kind = GuestMount::Kind;

// A change to one cache should not image the others again, but a machine takes only so many drives. The folders that
// were planned last are the caches, which change most often.
std::vector<Path> tools_with_own_volume(const Plan& plan) {
    constexpr std::size_t most_apart = 12;
    std::vector<Path> targets;
    for (const auto& share : plan.shares | std::views::reverse) {
        if (!share.is_system && !share.required && !share.is_program && targets.size() < most_apart)
            targets.push_back(share.target);
    }
    return targets;
}

class Sorter {
public:
    Sorter(const Plan& plan, const confine::State& seed) : plan_(plan), seed_(seed) {}

    Result<Layout> sort() {
        auto files = plan_.image ? std::vector<PlannedFile>{} : plan_.system_files;
        // The host blanks what must not be seen. The rest differs with each task, and would spoil a cached image.
        std::vector<ReplacedFile> blanked;
        for (const auto& file : plan_.replaced_files) {
            const bool is_own = std::ranges::count(plan_.system_files, file.path, &PlannedFile::path) != 0;
            if (!is_own &&
                (real_path(file.path).value_or("") != file.path || !confine::is_shown_system_path(plan_, file.path)))
                continue;
            file.content->empty() ? blanked.push_back(file) : files.push_back({file.path, *file.content});
        }
        auto system =
            plan_.image ? confine::system_root(plan_) : confine::system_without(confine::concealed_by(plan_), blanked);
        if (plan_.as_root && !plan_.image) TRY(add_package_manager(system, files, seed_.folder / system_changes));
        for (const auto& mount : system.mounts) add_system(mount);
        for (const auto& file : files) TRY(place_file(upper_of(file.path), file.content, file.mode));
        for (const auto& top : names_in(seed_.folder / system_changes)) tops_.try_emplace(Path("/") / top, false);
        for (const auto& [top, is_shown] : tops_) TRY(cover(top, is_shown));

        apart_ = tools_with_own_volume(plan_);
        auto own = TRY(confine::kernel_root(plan_.limits.memory));
        own.add(confine::own_root(plan_, seed_, confine::Workspace::overlay));
        TRY(confine::make_sources(own));
        for (const auto& mount : own.mounts) add_own(mount);
        TRY(replace_in_toolchains());
        layout_.mounts.push_back(bind_in_guest(protocol::live_layer, on_disk(seed_.changes())));
        own.readable.emplace_back(protocol::live_layer);
        layout_.whole = system;
        layout_.whole.add(own);
        return std::move(layout_);
    }

private:
    [[nodiscard]] Path on_disk(const Path& path) const {
        return Path(protocol::machine_disk) / path.relative_to(seed_.folder);
    }
    [[nodiscard]] Path upper_of(const Path& target) const { return seed_.folder / system_changes / target; }

    void add_system(const Mount& mount) {
        const auto* link = std::get_if<confine::Link>(&mount.what);
        if (Path("/sys").contains(mount.target)) {
            layout_.mounts.push_back(bind_in_guest(mount.target, mount.target));
            layout_.mounts.back().optional = true;
        } else if (link != nullptr && mount.target.parent() == "/") {
            layout_.mounts.push_back({mount.target.str(), Kind::link, link->text});
        } else {
            tops_[Path("/") / split(mount.target.str(), '/').front()] = true;
            layout_.show(Volume::system, mount.target, mount);
        }
    }

    // An overlay gives each top folder of the system room for mount points, and for root's packages.
    Result<> cover(const Path& top, bool is_shown) {
        const auto upper = upper_of(top);
        const auto work = seed_.folder / "system-work" / top;
        TRY(make_folders(upper));
        TRY(make_folders(work));
        Strings lower;
        const auto installed = plan_.workspace.setup / system_changes / top;
        if (plan_.as_root && confine::SetupLayer{plan_.workspace.setup}.has(installed))
            lower.push_back(show_own({top, Bind{installed}}).str());
        if (is_shown) lower.push_back((Path(protocol::machine_share) / name_of(Volume::system) / top).str());
        layout_.mounts.push_back(lower.empty() ? bind_in_guest(top, on_disk(upper), Access::writable)
                                               : GuestMount{top.str(), Kind::overlay, join(lower, ":"), 0,
                                                            on_disk(upper).str(), on_disk(work).str()});
        return {};
    }

    // The file goes on the machine's disk, so that the toolchain's image stays the same for every task.
    Result<> replace_in_toolchains() {
        for (const auto& file : plan_.replaced_files) {
            const auto shows_it = [&](const Share& share) {
                return !share.is_system && share.target.contains(file.path);
            };
            if (file.content->empty() || std::ranges::none_of(plan_.shares, shows_it)) continue;
            const auto staged = seed_.folder / "replaced" / std::to_string(layout_.mounts.size());
            TRY(place_file(staged, *file.content));
            layout_.mounts.push_back(bind_in_guest(file.path, on_disk(staged)));
            layout_.mounts.back().optional = true;
        }
        return {};
    }

    Path show_own(const Mount& mount) {
        const auto* share = last_where(plan_.shares, [&](const Share& one) { return one.target == mount.target; });
        auto volume = share == nullptr ? Volume::project : Volume::tools;
        if (share != nullptr && share->is_system) volume = Volume::system;
        const auto* overlay = std::get_if<Overlay>(&mount.what);
        if ((share != nullptr && share->required) || (overlay != nullptr && !overlay->added.empty()))
            volume = Volume::copies;
        if (volume == Volume::tools && contains(apart_, mount.target)) volume.tool = mount.target;
        return layout_.show(volume, std::to_string(layout_.volumes[volume].size()), mount);
    }

    GuestMount translate(const Mount& mount, const Bind& bind) {
        if (mount.target == protocol::guest_in_box) return bind_in_guest(mount.target, protocol::machine_init);
        if (bind.access == Access::device) return bind_in_guest(mount.target, bind.source, bind.access);
        if (seed_.folder.contains(bind.source)) return bind_in_guest(mount.target, on_disk(bind.source), bind.access);
        return bind_in_guest(mount.target, show_own(mount));
    }

    // The host merges the lower layers, so what is hidden never reaches the machine.
    GuestMount translate(const Mount& mount, const Overlay& overlay) {
        const auto lower =
            show_own({mount.target, Overlay{.lower = overlay.lower, .hidden = overlay.hidden, .added = overlay.added},
                      mount.optional});
        if (overlay.upper.empty()) return bind_in_guest(mount.target, lower);
        return {mount.target.str(),         Kind::overlay, lower.str(), 0, on_disk(overlay.upper).str(),
                on_disk(overlay.work).str()};
    }

    void add_own(const Mount& mount) {
        const auto& target = mount.target.str();
        auto inner = std::visit(
            protocol::Cases{[&](const Bind& bind) { return translate(mount, bind); },
                            [&](const Overlay& overlay) { return translate(mount, overlay); },
                            [&](const confine::Link& link) { return GuestMount{target, Kind::link, link.text}; },
                            [&](const Tmpfs& tmpfs) {
                                return GuestMount{target, Kind::tmpfs, tmpfs.options,
                                                  static_cast<std::uint8_t>(tmpfs.access)};
                            },
                            [&](const Freeze& /*freeze*/) { return GuestMount{target, Kind::freeze}; },
                            [&](const Proc& /*proc*/) { return GuestMount{target, Kind::proc}; },
                            [&](const Terminals& /*terminals*/) { return GuestMount{target, Kind::terminals}; },
                            [&](const auto& /*canary*/) { return GuestMount{target, Kind::file}; }},
            mount.what);
        inner.optional = (mount.optional && inner.kind == Kind::link) || target == "/proc/keys";
        layout_.mounts.push_back(std::move(inner));
    }

    const Plan& plan_;
    const confine::State& seed_;
    Layout layout_;
    std::vector<Path> apart_;
    std::map<Path, bool> tops_;  // whether the host shows anything there
};

// With this variable, the loader lists a program's libraries and does not run it.
Result<std::vector<Path>> files_needed_by(const Path& git) {
    auto listing = TRY(Capture::start({{git.str()}, {"LD_TRACE_LOADED_OBJECTS=1"}}, TRY(input_of(""))));
    const auto output = TRY(listing.finish()).output;
    std::vector<Path> files{git, "/etc/ld.so.cache"};
    for (const auto line : split(output, '\n')) {
        for (const Path word : split(trim(line), ' ')) {
            if (word.is_absolute() && !contains(files, word)) files.push_back(word);
            // git converts a file's encoding with these.
            if (word.is_absolute() && word.name().starts_with("libc.so")) files.push_back(word.parent() / "gconv");
        }
    }
    std::erase_if(files, [](const Path& file) { return !real_path(file); });
    return files;
}

// Not apt's settings, which may name a proxy with its password.
constexpr std::string_view shown_to_root =
    "/var/lib/dpkg /etc/dpkg /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d /etc/apt/keyrings /etc/debconf.conf "
    "/etc/login.defs "
    "/etc/adduser.conf /etc/pam.d /etc/ca-certificates.conf";
// The host's locks cannot be read, and its overrides name users that the machine lacks.
constexpr std::string_view emptied_for_root =
    "/var/lib/dpkg/lock /var/lib/dpkg/lock-frontend /var/lib/dpkg/triggers/Lock /var/lib/dpkg/statoverride";
constexpr std::string_view made_for_root =
    "opt srv var/lib/apt/lists/partial var/cache/apt/archives/partial var/cache/debconf var/log/apt "
    "etc/apt/preferences.d etc/apt/sources.list.d";

}  // namespace

const Volume Volume::system{Kind::system};
const Volume Volume::tools{Kind::tools};
const Volume Volume::project{Kind::project};
const Volume Volume::copies{Kind::copies};

std::string name_of(const Volume& volume) {
    constexpr std::array names{"system", "tools", "project", "copies"};
    const std::string name = names.at(static_cast<std::size_t>(volume.kind));
    return volume.tool.empty() ? name : name + "_" + digest_of({volume.tool.str()});
}

GuestMount bind_in_guest(const Path& target, const Path& source, Access access) {
    return {target.str(), Kind::bind, source.str(), static_cast<std::uint8_t>(access)};
}

Path Layout::show(const Volume& volume, const Path& name, Mount mount) {
    const auto place = Path(name_of(volume)) / name;
    targets[Path(in_monitor::share) / place] = std::exchange(mount.target, Path(in_monitor::share) / place);
    volumes[volume].push_back(std::move(mount));
    return Path(protocol::machine_share) / place;
}

confine::Root Layout::showing(const std::optional<Volume>& only) const {
    confine::Root root{.personal = whole.personal, .impersonal = whole.impersonal, .readable = {in_monitor::share}};
    for (const auto& [volume, shown] : volumes) {
        if (only.value_or(volume) == volume) append(root.mounts, shown);
    }
    return root;
}

Result<Layout> lay_out(const Plan& plan, const confine::State& seed) {
    return Sorter(plan, seed).sort();
}

std::vector<GuestMount> export_mounts(const Path& folder) {
    return {bind_in_guest(protocol::guest_in_box, protocol::machine_init),
            bind_in_guest(protocol::exported_layer, folder)};
}

Result<Layout> lay_out_collector(const CollectorRoot& root) {
    Layout layout{.mounts = {bind_in_guest(protocol::guest_in_box, protocol::machine_init)}, .whole = root.whole()};
    const auto show = [&](const Volume& volume, Mount mount) {
        const auto name = std::to_string(layout.volumes[volume].size());
        return layout.show(volume, name, std::move(mount));
    };
    const auto on_disk = [&](const Path& path) { return Path(protocol::machine_disk) / path.relative_to(root.left); };
    for (const char* device : {"/dev/null", "/dev/urandom"})
        layout.mounts.push_back(bind_in_guest(device, device, Access::device));
    for (const auto& file : TRY(files_needed_by(root.git)))
        layout.mounts.push_back(bind_in_guest(file, show(Volume::copies, {file, Bind{TRY(real_path(file))}})));

    for (const auto& mount : root.files.mounts) {
        if (const auto* view = std::get_if<Overlay>(&mount.what)) {
            // The overlay's top layer is the task's.
            const auto given =
                show(Volume::project, {mount.target, Overlay{{view->lower.begin() + 1, view->lower.end()}}});
            layout.mounts.push_back({mount.target.str(), GuestMount::Kind::overlay,
                                     fmt::format("{}:{}", on_disk(view->lower.front()), given)});
            continue;
        }
        auto [source, access] = std::get<Bind>(mount.what);
        if (access == Access::writable) {
            source = root.left / "scratch";
            TRY(make_folders(source));
        }
        layout.mounts.push_back(bind_in_guest(
            mount.target, root.left.contains(source) ? on_disk(source) : show(Volume::project, mount), access));
    }
    return layout;
}

std::string without_logins(std::string sources) {
    for (auto scheme = sources.find("://"); scheme != std::string::npos; scheme = sources.find("://", scheme + 1)) {
        const auto start = scheme + 3;
        const auto address = std::string_view(sources).substr(start, sources.find_first_of(" \t\n", start) - start);
        if (const auto at = address.rfind('@'); at != std::string_view::npos) sources.erase(start, at + 1);
    }
    return sources;
}

Result<> add_package_manager(confine::Root& system, std::vector<PlannedFile>& files, const Path& upper) {
    files.push_back({"/usr/local/bin/sudo",
                     "#!/bin/sh\nwhile case $1 in -[EHn] | --) ;; *) false ;; esac; do shift; done\nexec env \"$@\"\n",
                     0755});
    if (!exists("/var/lib/dpkg")) return {};
    for (const Path path : split(shown_to_root, ' ')) {
        if (exists(path)) system.mounts.push_back({path, confine::Bind{path}, true});
    }
    for (const auto path : split(emptied_for_root, ' ')) files.push_back({path, ""});
    for (const auto folder : split(made_for_root, ' ')) TRY(make_folders(upper / folder));
    files.push_back({"/etc/apt/apt.conf.d/50berm", "APT::Sandbox::User \"root\";\nAcquire::Languages \"none\";\n"});
    std::vector<Path> sources{"/etc/apt/sources.list"};
    for (const auto& name : names_in("/etc/apt/sources.list.d"))
        sources.push_back(Path("/etc/apt/sources.list.d") / name);
    for (const auto& path : sources) {
        const bool is_public = (status_of(path).value_or(FileStatus{}).st_mode & S_IROTH) != 0;
        if (const auto text = read_file(path); text && is_public) files.push_back({path, without_logins(*text)});
    }
    return {};
}

}  // namespace berm::vm
