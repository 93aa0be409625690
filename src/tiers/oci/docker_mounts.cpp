#include "tiers/oci/docker_mounts.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"

namespace berm::oci {
namespace {

using namespace confine;

// Docker mounts its own over these, unless it is given each by name.
constexpr std::array engines_own_files{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"};

// The option is a line of CSV.
std::string mount_argument(const Strings& fields) {
    Strings quoted;
    for (const auto& field : fields) {
        auto& text = quoted.emplace_back("\"");
        for (const char letter : field) text.append(letter == '"' ? 2 : 1, letter);
        text += '"';
    }
    return "--mount=" + join(quoted, ",");
}

bool has_mounts_beneath(const Path& folder) {
    static const auto table = contents_of("/proc/self/mounts");
    std::string escaped;
    for (const char letter : folder.str())
        escaped += contains(std::string_view(" \t\n\\"), letter) ? fmt::format("\\{:03o}", int{letter})
                                                                 : std::string(1, letter);
    return mentions(table, fmt::format(" {}/", escaped));
}

// A copy has another owner, so it must hold only what anyone may read.
bool is_small_and_public(const Path& path, int& entries_left) {
    constexpr off_t largest_file = 128 * 1024;
    const auto status = status_of(path).value_or(FileStatus{});
    if (--entries_left < 0 || (status.st_mode & S_IROTH) == 0) return false;
    if (!S_ISDIR(status.st_mode))
        return S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_size <= largest_file);
    return (status.st_mode & S_IXOTH) != 0 && std::ranges::all_of(names_in(path), [&](const std::string& name) {
               return is_small_and_public(path / name, entries_left);
           });
}

class Translator {
public:
    Translator(const Path& folder, std::function<std::string()> nonrecursive)
        : folder_(folder), nonrecursive_(std::move(nonrecursive)), placed_{{"/", folder / "root", folder / "root"}} {}

    Result<DockerMounts> translate(const confine::Root& root) {
        TRY(make_folders(folder_ / "root"));
        TRY(make_folders(made_.links));
        std::multimap<Path, const Mount&> in_order;
        for (const auto& mount : root.mounts) in_order.emplace(mount.target, mount);
        for (const auto& [target, mount] : in_order) {
            if (Path("/sys").contains(target)) continue;
            auto added =
                std::visit([&, &place = target](const auto& what) { return this->add(place, what); }, mount.what);
            if (!added && !mount.optional) return Failure(added.error());
        }
        for (const Path file : engines_own_files) {
            if (const auto source = own_place_of(file); exists(source)) bind(file, source, Access::read_only);
        }
        for (const auto& name : names_in(folder_ / "root")) {
            const auto top = Path("/") / name;
            if (around(top).target != top) bind(top, folder_ / "root" / name, Access::read_only);
        }
        return made_;
    }

private:
    struct Placed {
        Path target;
        Path shown;     // the folder of the host that has most of what is seen there
        Path writable;  // where berm may put what is to be seen there; empty for the host's own folders
    };

    [[nodiscard]] const Placed& around(const Path& target) const {
        return *last_where(placed_, [&](const Placed& placed) { return placed.target.contains(target); });
    }

    [[nodiscard]] Path own_place_of(const Path& target) const {
        const auto& outer = around(target);
        return outer.writable.empty() ? Path() : outer.writable / target.relative_to(outer.target);
    }

    Result<Path> shown_at(const Path& target) const {
        const auto& outer = around(target);
        const auto shown = TRY(open_file(outer.shown, O_PATH));
        // The mount may be of that one file.
        if (target != outer.target) TRY(open_beneath(shown, target.relative_to(outer.target), O_PATH));
        return outer.shown / target.relative_to(outer.target);
    }

    // Invalid where the target lies in a folder of the host's, which has it already.
    Result<Fd> parent_for(const Path& target) const {
        const auto& outer = around(target);
        if (outer.writable.empty() || outer.target == target) return Fd();
        return make_folders_beneath(TRY(open_file(outer.writable, O_PATH)), target.parent().relative_to(outer.target));
    }

    Result<> make_mount_point(const Path& target, bool is_for_folder) const {
        const auto parent = TRY(parent_for(target));
        if (!parent) return {};
        // The mount then takes the place of what is hidden.
        if (is_whiteout(status_of(parent, target.name()).value_or(FileStatus{})))
            unlinkat(parent.get(), target.name().c_str(), 0);
        TRY(is_for_folder ? make_folders_beneath(parent, target.name())
                          : open_beneath(parent, target.name(), O_RDONLY | O_CREAT | O_NONBLOCK, 0644));
        return {};
    }

    Path new_part() { return folder_ / std::to_string(parts_++); }

    void bind(const Path& target, const Path& source, Access access) {
        Strings fields{"type=bind", "src=" + source.str(), "dst=" + target.str()};
        // An older daemon would leave submounts writable. Clients spell the option in two ways, so give it only if
        // needed.
        if (has_mounts_beneath(source)) fields.push_back(nonrecursive_());
        if (access != Access::writable) fields.emplace_back("readonly");
        mount(target, mount_argument(fields));
    }

    // A later mount takes the place of an earlier one, which Docker would refuse.
    void mount(const Path& target, std::string argument) {
        const auto [entry, is_new] = positions_.try_emplace(target, made_.arguments.size());
        (is_new ? made_.arguments.emplace_back() : made_.arguments[entry->second]) = std::move(argument);
    }

    Result<> add(const Path& target, const Bind& what) {
        const auto source = TRY(real_path(what.source));
        // The engine takes as long over one mount as a copy of ten small files takes, and /etc has many.
        int entries_left = 8;
        if (Path("/etc").contains(target.parent()) && around(target).target == "/" &&
            what.access == Access::read_only && is_small_and_public(source, entries_left) &&
            !has_mounts_beneath(source)) {
            TRY(parent_for(target));
            return copy_tree(source, own_place_of(target));
        }
        TRY(make_mount_point(target, is_folder(source)));
        bind(target, source, what.access);
        placed_.push_back({target, source, what.access == Access::writable ? source : Path()});
        return {};
    }

    Result<> add(const Path& target, const confine::Link& link) {
        const auto parent = TRY(target.parent() == "/" ? open_file(made_.links, O_PATH) : parent_for(target));
        return check(symlinkat(link.text.c_str(), parent.get(), target.name().c_str()), "link", target.str());
    }

    Result<> add(const Path& target, const File& file) {
        return write_all(
            TRY(open_beneath(TRY(parent_for(target)), target.name(), O_WRONLY | O_CREAT | O_EXCL, file.mode)).get(),
            file.content);
    }

    Result<> add(const Path& target, const Replacement& replacement) {
        // What is not shown needs no cover. Any other error leaves that unknown.
        if (const auto shown = shown_at(target); !shown)
            return contains(std::array{ENOENT, ENOTDIR, ELOOP, EACCES}, shown.error().code) ? Result<>{}
                                                                                            : Failure(shown.error());
        const auto part = new_part();
        TRY(write_file(part, *replacement.content));
        bind(target, part, Access::read_only);
        return {};
    }

    Result<> add(const Path& target, const Freeze& /*freeze*/) {
        const auto source = shown_at(target);
        // A sparse checkout lacks some tracked paths.
        if (!source) return source.error().code == ENOENT ? Result<>{} : Failure(source.error());
        bind(target, *source, Access::read_only);
        return {};
    }

    Result<> add(const Path& target, const Tmpfs& tmpfs) {
        TRY(make_mount_point(target, true));
        if (contains(confine::memory_folders, target.str())) {
            mount(target, fmt::format("--tmpfs={}:exec,{}", target, tmpfs.options));
            placed_.push_back({target});
            return {};
        }
        const auto cover = new_part();
        TRY(make_folders(cover));
        bind(target, cover, Access::read_only);
        placed_.push_back({target, cover, cover});
        return {};
    }

    // The options hold links in place of paths, since neither Docker nor the kernel can quote a comma in one.
    Result<std::string> link_to(const Path& path) {
        const auto link = new_part();
        TRY(check(symlink(path.c_str(), link.c_str()), "link", path.str()));
        return link.str();
    }

    Result<> add(const Path& target, const Overlay& overlay) {
        TRY(make_mount_point(target, true));
        const auto mask = new_part();
        TRY(make_folders(mask));
        for (const auto& name : overlay.hidden) TRY(make_whiteout(mask / name));
        for (const auto& [name, file] : overlay.added) TRY(place_file(mask / name, file.content, file.mode));
        Strings lower{mask.str()};
        for (const auto& layer : overlay.lower) lower.push_back(TRY(link_to(layer)));
        auto options = "lowerdir=" + join(lower, ":");
        if (!overlay.upper.empty()) options += fmt::format(",upperdir={},workdir={}", overlay.upper, overlay.work);
        mount(target, overlay_volume(target, options));
        placed_.push_back({target, overlay.lower.back(), mask});
        return {};
    }

    template <class Other>
    static Result<> add(const Path& target, const Other& /*other*/) {
        return fail("Docker cannot be given the mount at {}", target);
    }

    Path folder_;
    std::function<std::string()> nonrecursive_;
    std::vector<Placed> placed_;
    DockerMounts made_{.links = folder_ / "links"};
    std::map<Path, std::size_t> positions_;
    int parts_ = 0;
};

}  // namespace

std::string overlay_volume(const Path& target, const std::string& options) {
    return mount_argument({"type=volume", "dst=" + target.str(), "volume-nocopy=true", "volume-driver=local",
                           "volume-opt=type=overlay", "volume-opt=device=overlay",
                           "volume-opt=o=nosuid,nodev,userxattr,index=off," + options});
}

Result<DockerMounts> mounts_for_docker(const confine::Root& root, const Path& folder,
                                       const std::function<std::string()>& nonrecursive) {
    if (folder.str().find_first_of(",:\\") != std::string::npos)
        return fail("Docker cannot mount overlays in {}, for the ',', ':' or '\\' in that. Set BERM_DATA_DIR", folder);
    // Mount points must be open to the container's user, whatever the host's.
    const auto mask = umask(022);
    auto mounts = Translator(folder, nonrecursive).translate(root);
    umask(mask);
    return mounts;
}

}  // namespace berm::oci
