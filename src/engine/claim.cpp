#include "engine/claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/locked_note.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"

namespace berm::engine {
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
    claim.lock_ = TRY(write_locked_note(claim.file_, engine_socket.str(), Durability::cached));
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
    for (const auto& file : notes_in(claims_folder(data))) {
        const auto lock = take_over_note(file, LOCK_SH | LOCK_NB);
        if (lock && knock_on(contents_of(file))) best_effort(clear(file));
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

bool shares_host_kernel(std::string_view runtime) {
    // Such as kata-qemu, or io.containerd.runsc.v1.
    if (runtime.starts_with("io.containerd.")) runtime.remove_prefix(std::string_view("io.containerd.").size());
    return !contains(split("runsc gvisor kata krun", ' '), runtime.substr(0, runtime.find_first_of("-.")));
}

}  // namespace berm::engine
