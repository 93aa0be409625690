#pragma once

// The container in which one step of a build happens. It passes the same screen as any container of the task's.

#include "helpers/docker/builds/archive.hpp"
#include "helpers/docker/task_engine.hpp"

namespace berm::docker {

using Say = std::function<Result<>(std::string_view)>;

class Workbench {
public:
    // With no holder, the container has only a loopback.
    static Result<std::unique_ptr<Workbench>> make(TaskEngine& engine, const std::string& image,
                                                   const std::string& holder = {});
    Workbench(TaskEngine& engine, std::string id) : engine_(engine), id_(std::move(id)) {}
    Workbench(const Workbench&) = delete;
    Workbench& operator=(const Workbench&) = delete;
    ~Workbench() { best_effort(engine_.remove_container(id_)); }

    [[nodiscard]] const std::string& id() const { return id_; }

    struct Place {
        Path path;  // where its link leads, if it is one
        bool is_folder = false;
    };
    [[nodiscard]] Result<std::optional<Place>> examine(const Path& path) const;
    // The archive has the file or folder under its own name.
    [[nodiscard]] Result<Archive> fetch(const Path& path) const;

    struct Owner {
        std::uint32_t user = 0;
        std::uint32_t group = 0;
    };
    // Takes USER or USER:GROUP, as numbers or as the image's names.
    [[nodiscard]] Result<Owner> owner_named(std::string_view text) const;
    // Writes these beneath a folder. Where the folder is missing, it is made for this owner.
    [[nodiscard]] Result<> put(const Path& folder, Owner owner, std::vector<TarEntry> entries) const;

    // Takes the body of a request for an exec, and returns the status. Nothing of the command is left running. Gives up
    // when the client has hung up.
    [[nodiscard]] Result<std::int64_t> run(const Json& exec, const Say& say, const gateway::Channel& client) const;

private:
    [[nodiscard]] std::string archive_route(const Path& path) const;
    [[nodiscard]] Result<std::uint32_t> id_in(const Path& table, std::string_view name) const;

    TaskEngine& engine_;
    std::string id_;
    std::vector<Path> volumes_;
};

}  // namespace berm::docker
