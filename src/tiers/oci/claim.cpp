#include "tiers/oci/claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"

namespace berm::oci {
namespace {

Path claims_folder(const Path& data) {
    return data / "containers";
}

Result<> knock_on(const Path& socket) {
    TRY(connect_in(TRY(open_file(socket.parent(), O_PATH | O_DIRECTORY)), socket.name()));
    return {};
}

}  // namespace

Result<Claim> Claim::make(const Path& data, const Path& engine_socket) {
    Claim claim;
    claim.file_ = claims_folder(data) / ("berm-" + random_hex(8));
    TRY(make_folders(claims_folder(data), 0700));
    // It gets its name only once it is locked.
    const Path draft = claim.file_.str() + ".new";
    claim.lock_ = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL));
    TRY(check(flock(claim.lock_.get(), LOCK_EX), "lock", draft.str()));
    TRY(write_all(claim.lock_.get(), engine_socket.str()));
    TRY(check(rename(draft.c_str(), claim.file_.c_str()), "write", claim.file_.str()));
    return claim;
}

void Claim::withdraw() const {
    unlink(file_.c_str());
}

Result<> Claim::clear(const Path& file) {
    const auto socket = contents_of(file);
    if (socket.empty()) return {};
    const auto program = TRY(find_own_program("berm-docker"));
    const auto cleared =
        TRY(TRY(Capture::start({{program.str(), "clear", socket, file.name()}}, TRY(input_of("")))).finish());
    if (cleared.status != 0)
        return fail("the containers labelled berm.owner={} may be left: {}", file.name(), trim(cleared.output));
    unlink(file.c_str());
    return {};
}

void Claim::clear_abandoned(const Path& data) {
    for (const auto& name : names_in(claims_folder(data))) {
        const auto file = claims_folder(data) / name;
        const auto lock = name.ends_with(".new") ? Fd() : open_file(file, O_RDONLY).value_or(Fd());
        if (lock && flock(lock.get(), LOCK_SH | LOCK_NB) == 0 && knock_on(contents_of(file))) best_effort(clear(file));
    }
}

Result<Path> find_engine_socket(Engines wanted) {
    constexpr std::string_view scheme = "unix://";
    const auto named = environment_variable("DOCKER_HOST");
    if (!named.empty() && !named.starts_with("unix:///"))
        return fail("DOCKER_HOST must name a socket on this machine, as unix:///var/run/docker.sock does");
    std::vector<Path> sockets{named.empty() ? "/var/run/docker.sock" : named.substr(scheme.size())};
    if (const Path own = environment_variable("XDG_RUNTIME_DIR");
        named.empty() && wanted != Engines::docker && own.is_absolute())
        append(sockets, {own / "docker.sock", own / "podman/podman.sock"});
    int error = 0;
    for (const auto& socket : sockets) {
        const auto answered = knock_on(socket);
        if (answered) return socket;
        if (error == 0) error = answered.error().code;
    }
    const auto* remedy = wanted == Engines::docker
                             ? "Start Docker, or choose another tier with --isolation"
                             : "Start Docker, or Podman's socket with `systemctl --user start podman.socket`";
    return fail("no container engine answers at {}: {}. {}", sockets.front(), std::strerror(error),
                error == EACCES ? "Members of the group `docker` may use it, and have root's power by that" : remedy);
}

}  // namespace berm::oci
