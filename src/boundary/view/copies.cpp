#include "boundary/view/copies.hpp"

namespace berm {

Result<Path> place_of(const Path& path, std::string_view option) {
    if (!exists(path)) return fail("--{}: {} does not exist", option, path);
    return TRY(real_path(path.parent())) / path.name();
}

Result<> add_copies(Plan& plan, const Host& host, const Strings& paths) {
    for (const Path path : paths) {
        if (plan.project.contains(TRY(place_of(path, "copy")))) continue;
        const auto source = TRY(real_path(path));
        if (plan.project.contains(source))
            return fail("--copy: {} leads into the project. Name {} itself", path, source);
        auto target = host.in_box(path);
        // A link that is shown already only lacks what it points to.
        const auto holds_link = [&](const Share& share) {
            return share.target != target && share.target.contains(target);
        };
        if (source != path && (Path("/usr").contains(target) || std::ranges::any_of(plan.shares, holds_link)))
            target = source;
        auto private_paths = plan.concealed;
        private_paths.insert(private_paths.begin(), host.home);
        append(private_paths, {plan.project, "/tmp", "/var/tmp", "/etc/passwd", "/run"});
        for (const auto& kept_out : private_paths) {
            if (source.contains(kept_out)) return fail("--copy: {} holds {}. Name a smaller folder", path, kept_out);
        }
        for (const Path kernel : {"/proc", "/sys", "/dev"}) {
            if (kernel.contains(source) && !Path("/dev/shm").contains(source.parent()))
                return fail("--copy: {} is the kernel's, not a file that can be copied", path);
        }
        const auto mode = status_of(source).value_or(FileStatus{}).st_mode;
        if (!S_ISDIR(mode) && !S_ISREG(mode))
            return fail("--copy: {} is a socket, pipe or device. Name a file or a folder", path);
        std::erase_if(plan.shares, [&](const Share& share) { return target.contains(share.target); });
        plan.shares.push_back({.source = source, .target = target, .personal = true, .required = true});
    }
    return {};
}

}  // namespace berm
