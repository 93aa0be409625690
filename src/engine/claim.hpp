#pragma once

// Finds a container engine's socket, and keeps a claim on what a task has in that engine so that it is always removed.

#include "base/fd.hpp"
#include "base/path.hpp"

namespace berm::engine {

// The locked note for what a task has in an engine's daemon.
class Claim {
public:
    static Result<Claim> make(const Path& data, const Path& engine_socket);

    // The value of the label on the task's containers, and the start of its volumes' names.
    [[nodiscard]] std::string owner() const { return file_.name(); }
    [[nodiscard]] const Path& file() const { return file_; }
    // Removes the note. Call it once the engine is known to have nothing of the task's.
    void withdraw() const;

    // Removes what a claim has in its engine, and then the claim. A claim that is gone is no error.
    static Result<> clear(const Path& file);
    // Clears every claim whose holder has died.
    static void clear_abandoned(const Path& data);

private:
    Path file_;
    Fd lock_;
};

enum class Engines : std::uint8_t { docker, docker_or_podman };
// The socket that DOCKER_HOST names, or else the first of the usual sockets that answers.
Result<Path> find_engine_socket(Engines wanted);

// Whether the runtime's containers are processes of the host's kernel. An unknown one is taken to be so, and checked.
bool shares_host_kernel(std::string_view runtime);

}  // namespace berm::engine
