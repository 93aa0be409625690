#include "helpers/build/step_root.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <ranges>

#include "base/files.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::build {
namespace {

// The step gets the sandbox's own, whatever Buildah asks for there.
constexpr std::array places_of_sandbox{"/dev", "/proc", "/sys", "/etc/resolv.conf", "/etc/hosts", "/etc/berm"};

std::string path_of(const Fd& opened) {
    return fmt::format("/proc/self/fd/{}", opened.get());
}

// berm's store drops the sticky bit, which Ruby demands, and makes every file writable, which `visudo -c` refuses.
void restore_modes() {
    const auto restore = [](const Path& path, mode_t stored, mode_t usual) {
        if ((status_of(path).value_or(FileStatus{}).st_mode & 07777) == stored) chmod(path.c_str(), usual);
    };
    for (const char* folder : {"/tmp", "/var/tmp"}) restore(folder, 0777, 01777);
    restore("/etc/sudoers", 0640, 0440);
    for (const auto& name : names_in("/etc/sudoers.d")) restore(Path("/etc/sudoers.d") / name, 0640, 0440);
}

}  // namespace

StepRoot::~StepRoot() {
    if (!is_entered_) return;
    for (const auto& target : mounted_ | std::views::reverse) umount2(target.c_str(), MNT_DETACH);
    // A folder stays if the step has put something in it.
    for (const auto& place : made_ | std::views::reverse) best_effort(std::remove(place.c_str()));
}

Result<Fd> StepRoot::make_place(const Path& target, bool is_file) {
    auto found = open_in_root(top_, target, O_PATH);
    if (found || found.error().code != ENOENT || target == Path("/")) return found;
    const auto parent = TRY(make_place(target.parent(), false));
    const auto name = target.name();
    // A link that leads nowhere, as /etc/resolv.conf often is, gives way.
    unlinkat(parent.get(), name.c_str(), 0);
    if (is_file) {
        TRY(open_beneath(parent, name, O_WRONLY | O_CREAT, 0644));
    } else {
        TRY(check(mkdirat(parent.get(), name.c_str(), 0755), "make the folder", target.str()));
    }
    made_.push_back(target);
    return open_in_root(top_, target, O_PATH);
}

Result<> StepRoot::bind(const Path& source, const Path& target, bool is_read_only) {
    const auto place = TRY(make_place(target, !is_folder(source)));
    TRY(check(mount(source.c_str(), path_of(place).c_str(), nullptr, MS_BIND | MS_REC, nullptr), "mount",
              target.str()));
    mounted_.push_back(target);
    if (!is_read_only) return {};
    // The kernel refuses a change that would drop one of the mount's flags.
    const auto mounted = TRY(open_in_root(top_, target, O_PATH));
    struct statvfs present{};
    TRY(check(statvfs(source.c_str(), &present), "examine", source.str()));
    const auto kept = present.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
    return check(mount(nullptr, path_of(mounted).c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr),
                 "protect", target.str());
}

Result<> StepRoot::add(const Json& wanted) {
    const auto target = (Path("/") / text_at(wanted, "/destination")).normal();
    if (std::ranges::any_of(places_of_sandbox, [&](const Path& own) { return own.contains(target); })) return {};
    const auto type = text_at(wanted, "/type");
    bool is_bind = type == "bind";
    bool is_read_only = false;
    Strings layers;
    for (const auto& item : array_at(wanted, "/options")) {
        const auto option = text_at(item, "");
        is_bind = is_bind || option.ends_with("bind");
        is_read_only = is_read_only || option == "ro";
        if (mentions(option, "dir=") || option == "userxattr") layers.push_back(option);
    }
    if (is_bind) return bind(text_at(wanted, "/source"), target, is_read_only);
    const auto place = TRY(make_place(target, false));
    TRY(check(mount(type.c_str(), path_of(place).c_str(), type.c_str(), 0, join(layers, ",").c_str()), "mount",
              target.str()));
    mounted_.push_back(target);
    return {};
}

Result<> StepRoot::enter(const Json& spec) {
    const Path top = text_at(spec, "/root/path");
    TRY(check(unshare(CLONE_NEWNS), "make a mount namespace"));
    TRY(check(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private"));
    TRY(check(mount(top.c_str(), top.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "mount the image"));
    top_ = TRY(open_file(top, O_PATH | O_DIRECTORY));
    for (const auto& wanted : array_at(spec, "/mounts")) TRY(add(wanted));
    for (const char* place : places_of_sandbox) {
        if (exists(place)) TRY(bind(place, place));
    }
    TRY(bind(protocol::guest_in_box, sudo_in_step));
    TRY(check(fchdir(top_.get()), "enter the image"));
    TRY(check(syscall(SYS_pivot_root, ".", "."), "change to the image's root"));
    TRY(check(umount2(".", MNT_DETACH), "leave the sandbox's root"));
    is_entered_ = true;
    restore_modes();
    return check(chdir("/"), "enter the image");
}

}  // namespace berm::build
