#include "tiers/vm/packages.hpp"

namespace berm::vm {
namespace {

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
