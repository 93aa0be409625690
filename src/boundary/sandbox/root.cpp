#include "boundary/sandbox/root.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <span>

#include "base/process.hpp"
#include "base/tree.hpp"
#include "boundary/kernel/landlock.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::confine {
namespace {

// Shown read-only where they exist. A link is shown as a link.
constexpr std::string_view system_paths =
    "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store /opt/google/chrome /opt/microsoft/msedge "
    "/var/lib/ca-certificates /var/lib/dpkg/status /sys/devices/system/cpu /sys/devices/system/node "
    "/sys/kernel/mm/transparent_hugepage";

// What programs need from /etc. The rest may hold credentials or describe the host.
constexpr std::string_view etc_names =
    "alternatives ca-certificates chromium chromium.d crypto-policies debian_version fonts inputrc ld.so.cache "
    "ld.so.conf ld.so.conf.d locale.alias localtime lsb-release magic maven/logging maven/m2.conf mime.types "
    "os-release perl pki/ca-trust pki/java pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf "
    "profiles/per-user protocols R services shells ssl/ca-bundle.pem ssl/cert.pem ssl/certs ssl/openssl.cnf static "
    "terminfo timezone vim";
// More entries of /etc, whose names end in a version.
constexpr std::array etc_prefixes{"java", "python3", "php", "fpc"};

Result<Root> root_with_guest() {
    const auto guest = TRY(find_own_program("berm-guest"));
    // A read-only mount, since the command can reach the file through /proc/self/exe.
    return Root{.mounts = {{protocol::guest_in_box, Bind{guest}}}, .impersonal = {guest}};
}

void add_system_folders(Root& root) {
    for (const Path path : split(system_paths, ' ')) {
        const auto status = status_of(path);
        if (!status) continue;
        if (S_ISLNK(status->st_mode)) {
            root.mounts.push_back({path, Link{read_link(path).value_or("")}});
        } else {
            root.mounts.push_back({path, Bind{path}});
            root.readable.push_back(path.str());
        }
    }
    // Locally built servers keep their sockets here. An overlay stops a connection, where a read-only mount does not.
    Overlay local{.lower = {"/usr/local"}};
    // A shell that finds no sudo starts nothing, so no rule could say how to get a package.
    if (!exists("/usr/bin/sudo") && is_real_folder("/usr/local/bin") && !exists("/usr/local/bin/sudo"))
        local.added.emplace_back("bin/sudo",
                                 File{"#!/bin/sh\necho 'berm: the sandbox has no root' >&2\nexit 1\n", 0755});
    if (is_folder("/usr/local")) root.mounts.push_back({"/usr/local", local, true});
}

// Only the image's top links and parts of /sys: its folders and files are shown as shares.
Root image_root(const Plan& plan, const Image& image) {
    // An engine would follow a link on the way to a mount, wherever the image made it lead.
    std::vector<Path> mounted{"/var/tmp", plan.home, plan.home_alias, plan.project};
    for (const auto& share : plan.shares) mounted.push_back(share.target);
    for (const auto& link : plan.links) mounted.push_back(link.first);
    for (const auto& store : plan.workspace.object_stores) mounted.push_back(store.second);
    const auto is_in_the_way = [&](const Path& top) {
        return std::ranges::any_of(mounted, [&](const Path& place) { return top.contains(place); });
    };
    Root root{.personal = image.layers};
    Strings seen;
    for (const auto& layer : image.layers) {
        for (const auto& name : names_in(layer)) {
            if (contains(seen, name)) continue;
            seen.push_back(name);
            auto text = read_link(layer / name);
            if (text && !is_made_by_sandbox(name) && !is_in_the_way(Path("/") / name))
                root.mounts.push_back({Path("/") / name, Link{std::move(*text)}});
        }
    }
    for (const Path path : split(system_paths, ' ')) {
        if (!Path("/sys").contains(path) || !exists(path)) continue;
        root.mounts.push_back({path, Bind{path}});
        root.readable.push_back(path.str());
    }
    return root;
}

// What berm puts in place of an image's own files.
std::vector<std::pair<Path, File>> added_to(const Share& share, const Plan& plan) {
    std::map<Path, File> added;
    for (const auto& file : plan.system_files) {
        if (share.target.contains(file.path)) added[file.path.relative_to(share.target)] = {file.content, file.mode};
    }
    for (const auto& file : plan.replaced_files) {
        const auto has_folder = [&](const Path& layer) {
            return open_beneath(open_file(layer, O_PATH).value_or(Fd()), file.path.parent().relative_to("/"), O_PATH)
                .has_value();
        };
        // An empty replacement only hides a file of the host's.
        if (share.target.contains(file.path) && !file.content->empty() && plan.image &&
            std::ranges::any_of(plan.image->layers, has_folder))
            added[file.path.relative_to(share.target)] = {*file.content};
    }
    return {added.begin(), added.end()};
}

void add_etc(Root& root, const Plan& plan) {
    const auto listed = split(etc_names, ' ');
    Strings names(listed.begin(), listed.end());
    for (auto& name : names_in("/etc")) {
        if (std::ranges::any_of(etc_prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }))
            names.push_back(name);
    }
    const auto system = split(system_paths, ' ');
    std::vector<Path> shown(system.begin(), system.end());
    for (const auto& name : names) shown.push_back(Path("/etc") / name);
    const auto is_shown = [&](const Path& real) {
        return std::ranges::any_of(shown, [&](const Path& top) { return top.contains(real); });
    };
    for (const auto& path : std::span(shown).subspan(system.size())) {
        const auto status = status_of(path);
        if (!status) continue;
        // A link stays one: programs read the time zone's name from it, and berm may replace the file behind it.
        const auto target = S_ISLNK(status->st_mode) ? real_path(path).value_or("") : Path();
        if (!target.empty() && is_shown(target)) {
            root.mounts.push_back({path, Link{target.str()}});
        } else if (path !=
                   "/etc/static") {  // NixOS's link into its store. Anything else of that name is not for a task
            root.mounts.push_back({path, Bind{path}, true});
        }
    }
    root.mounts.push_back({"/etc/mtab", Link{"/proc/self/mounts"}});
    for (const auto& file : plan.system_files) root.mounts.push_back({file.path, File{file.content, file.mode}});
    for (const auto& file : plan.replaced_files) root.mounts.push_back({file.path, Replacement{file.content}});
    root.readable.emplace_back("/etc");
}

void add_devices(Root& root, Bytes memory) {
    for (const char* device : {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
        root.mounts.push_back({device, Bind{device, Access::device}});
    }
    append(root.mounts, {{"/dev/pts", Terminals{}},
                         {"/dev/ptmx", Link{"pts/ptmx"}},
                         {"/dev/fd", Link{"/proc/self/fd"}},
                         {"/dev/stdin", Link{"/proc/self/fd/0"}},
                         {"/dev/stdout", Link{"/proc/self/fd/1"}},
                         {"/dev/stderr", Link{"/proc/self/fd/2"}},
                         {"/proc", Proc{}}});
    // /proc/keys names the keys in the user's keyrings.
    if (exists("/proc/keys")) root.mounts.push_back({"/proc/keys", Bind{"/dev/null", Access::device}});
    for (const char* folder : memory_folders) root.mounts.push_back(memory_folder(folder, memory));
}

// What the home starts with: what setup left there, over the home of the image's user.
Overlay first_home(const Plan& plan) {
    Overlay home;
    if (const SetupLayer setup{plan.workspace.setup}; setup.has(setup.home())) home.lower.push_back(setup.home());
    if (!plan.image) return home;
    append(home.lower, plan.image->home);
    std::vector<Path> mounted{plan.project};
    for (const auto& link : plan.links) mounted.push_back(link.first.parent());
    for (const auto& share : plan.shares) mounted.push_back(share.target);
    // An engine would follow a link on the way to a mount, wherever the image made it lead.
    for (const auto& place : mounted) {
        Path way;
        const auto inner = plan.home.contains(place) ? place.relative_to(plan.home) : Path();
        for (const auto name : split(inner.str(), '/')) {
            way = way / name;
            const auto has_link = [&](const Path& layer) { return read_link(layer / way).has_value(); };
            if (std::ranges::none_of(plan.image->home, has_link)) continue;
            if (!contains(home.hidden, way)) home.hidden.push_back(way);
            break;
        }
    }
    return home;
}

// On disk, so that large temporary files count against the disk limit and not against memory.
void add_scratch_folders(Root& root, const Plan& plan, const State& state) {
    for (const auto& [target, source] :
         {std::pair{plan.home, state.home()}, {"/tmp", state.tmp()}, {"/var/tmp", state.var_tmp()}}) {
        root.sources.push_back({.path = source, .is_for_all = target != plan.home});
        root.writable.push_back(target.str());
        if (auto home = target == plan.home ? first_home(plan) : Overlay{}; !home.lower.empty()) {
            home.upper = state.home();
            home.work = state.folder / "home-work";
            root.sources.push_back({home.work});
            root.mounts.push_back({target, home});
        } else {
            root.mounts.push_back({target, Bind{source, Access::writable}});
        }
    }
    if (plan.home_alias != plan.home) root.mounts.push_back({plan.home_alias, Link{plan.home.str()}, true});
    for (const auto& [link, target] : plan.links) root.mounts.push_back({link, Link{target.str()}, true});
}

void add_shares(Root& root, const Plan& plan, const State& state) {
    const SetupLayer setup{plan.workspace.setup};
    for (const auto& share : plan.shares) {
        const auto upper = state.share(&share - plan.shares.data());
        const Path work = upper.str() + "-work";
        if (share.is_program) {
            (share.personal ? root.personal : root.impersonal).push_back(share.source);
            root.readable.push_back(share.target.str());
            root.mounts.push_back({share.target, Bind{share.source}});
            continue;
        }
        root.writable.push_back(share.target.str());
        const auto allowed = share.is_read_only ? Access::read_only : Access::writable;
        if (share.form == Share::Form::borrowed) {
            if (!state.folder.contains(share.source)) root.personal.push_back(share.source);
            root.mounts.push_back({share.target, Bind{share.source, allowed}});
            continue;
        }
        if (share.form == Share::Form::copy || !is_folder(share.source)) {
            root.sources.push_back({upper, share.source});
            root.mounts.push_back({share.target, Bind{upper, allowed}});
            continue;
        }
        if (!share.is_system) (share.personal ? root.personal : root.impersonal).push_back(share.source);
        Overlay overlay{.lower = {share.source}, .hidden = share.hidden};
        append(overlay.lower, share.beneath);
        if (share.personal && !share.is_system) append(root.personal, share.beneath);
        if (share.is_system) overlay.added = added_to(share, plan);
        if (setup.has(setup.share(share.target)))
            overlay.lower.insert(overlay.lower.begin(), setup.share(share.target));
        // What is another user's, as in /opt, is not writable outside either, and an upper layer slows the start.
        if (!share.is_read_only && (share.personal || access(share.source.c_str(), W_OK) == 0)) {
            append(root.sources, {{upper}, {work}});
            overlay.upper = upper;
            overlay.work = work;
        }
        root.mounts.push_back({share.target, overlay, !share.is_system});
    }
}

void add_project(Root& root, const Plan& plan, const State& state, Workspace workspace) {
    root.writable.push_back(plan.project.str());
    for (const auto& [source, target] : plan.workspace.object_stores) {
        root.mounts.push_back({target, Bind{source}});
        root.personal.push_back(source);
        root.readable.push_back(target.str());
    }
    for (const auto& path : plan.workspace.frozen) root.mounts.push_back({plan.project / path, Freeze{}});
    if (workspace == Workspace::copy) {
        root.mounts.push_back({plan.project, Bind{state.copy(), Access::writable}});
        return;
    }
    const auto work = state.folder / "work";
    root.sources.push_back({work});
    root.mounts.push_back(
        {plan.project, Overlay{.lower = plan.workspace.layers, .upper = state.changes(), .work = work}});
    append(root.personal, plan.workspace.layers);
}

// berm's data or the real git directory may lie in a system folder, as /usr/src/app/.git does.
void conceal(Root& root, const Plan& plan) {
    for (const auto& path : plan.concealed) {
        const auto shows = [&](const Path& folder) { return folder.contains(path); };
        if (std::ranges::any_of(root.readable, shows) && !plan.project.contains(path) && !plan.home.contains(path)) {
            const bool holds_a_mount = path.contains(plan.project) || path.contains(plan.home);
            root.mounts.push_back({path, Tmpfs{"size=4k", holds_a_mount ? Access::writable : Access::read_only}});
        }
    }
}

}  // namespace

bool SetupLayer::has(const Path& part) const {
    // A link of setup's making may lie on the way.
    return !folder.empty() &&
           open_beneath(open_file(folder, O_PATH).value_or(Fd()), part.relative_to(folder), O_PATH | O_DIRECTORY);
}

Path State::project() const {
    return exists(copy()) ? copy() : changes();
}

void Root::add(Root more) {
    append(mounts, std::move(more.mounts));
    append(personal, more.personal);
    append(impersonal, more.impersonal);
    append(readable, more.readable);
    append(writable, more.writable);
    append(sources, more.sources);
}

Root system_root(const Plan& plan) {
    if (plan.image) return image_root(plan, *plan.image);
    Root root;
    add_system_folders(root);
    add_etc(root, plan);
    conceal(root, plan);
    return root;
}

Root system_without(std::vector<Path> concealed, const std::vector<ReplacedFile>& replaced) {
    const auto all = concealed;
    std::erase_if(concealed, [&](const Path& path) {
        return !exists(path) ||
               std::ranges::any_of(all, [&](const Path& other) { return other != path && other.contains(path); });
    });
    return system_root(
        {.project = "/nonexistent", .home = "/nonexistent", .concealed = concealed, .replaced_files = replaced});
}

std::vector<Path> concealed_by(const Plan& plan) {
    auto paths = plan.concealed;
    append(paths, {plan.project, plan.home});
    return paths;
}

Path show_program(Root& root, const Path& program) {
    if (is_shown_system_path({}, program)) return program;
    auto place = Path("/.berm/programs") / program.name();
    root.add({.mounts = {{place, Bind{program}}}, .impersonal = {program}, .readable = {place.str()}});
    return place;
}

Result<Root> guest_root() {
    auto root = TRY(root_with_guest());
    append(root.mounts, {{landlock_canary, File{}}, {"/var/run", Link{"/run"}, true}});
    append(root.writable, {"/dev", "/proc", "/run"});
    return root;
}

Mount memory_folder(const Path& target, Bytes memory) {
    const auto size = memory.count / 2;
    return {target, Tmpfs{fmt::format("mode=1777,size={},nr_inodes={}", size, size / 8192)}};
}

Result<Root> kernel_root(Bytes memory) {
    auto root = TRY(guest_root());
    add_devices(root, memory);
    return root;
}

Root own_root(const Plan& plan, const State& state, Workspace workspace) {
    Root root{.personal = {state.folder}};
    if (!plan.workspace.setup.empty()) root.personal.push_back(plan.workspace.setup);
    add_scratch_folders(root, plan, state);
    add_shares(root, plan, state);
    add_project(root, plan, state, workspace);
    // Such as a script that stands in for a link on the PATH.
    for (const auto& file : plan.system_files) {
        if (!Path("/etc").contains(file.path)) root.readable.push_back(file.path.str());
    }
    return root;
}

Result<> make_sources(const Root& root) {
    for (const auto& [path, copy_of, is_for_all] : root.sources) {
        TRY(copy_of.empty() ? make_folders(path) : copy_tree(copy_of, path));
        if (is_for_all) TRY(check(chmod(path.c_str(), 01777), "set the mode of", path.str()));
    }
    return {};
}

bool is_shown_system_path(const Plan& plan, const Path& path) {
    if (plan.image) return false;
    Root root;
    add_system_folders(root);
    add_etc(root, {});
    const auto holds_path = [&](const Path& folder) { return folder.contains(path); };
    return std::ranges::any_of(root.mounts, holds_path, &Mount::target) &&
           std::ranges::none_of(plan.concealed, holds_path);
}

Result<Root> collector_root(const std::vector<Path>& concealed) {
    auto root = TRY(root_with_guest());
    add_system_folders(root);
    std::erase_if(root.mounts, [](const Mount& mount) {
        return Path("/sys").contains(mount.target) || Path("/var").contains(mount.target);
    });
    conceal(root, {.project = "/nonexistent", .home = "/nonexistent", .concealed = concealed});
    root.mounts.push_back({"/etc/ld.so.cache", Bind{"/etc/ld.so.cache"}, true});
#ifdef __SANITIZE_ADDRESS__
    root.mounts.push_back({"/proc", Proc{}});
#endif
    return root;
}

}  // namespace berm::confine
