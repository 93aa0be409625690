#pragma once

// Bind mounts. No path of the host is ever mounted: a folder of the sandbox is copied into a volume, and a guest on
// each side keeps the two alike. The filter only passes their messages on.

#include "helpers/docker/bodies.hpp"
#include "helpers/docker/helper.hpp"

namespace berm::docker {

// Any thread may use this.
class SharedPaths {
public:
    explicit SharedPaths(TaskEngine& engine) : engine_(engine) {}

    // Takes the connection of the guest in the sandbox. Any process of the task could pose as that guest, and would
    // gain nothing.
    void take_sandbox(gateway::Channel connection);
    Result<protocol::TaskAuthorities> authorities();

    // Fills in the volume of each mount that is a folder. Those stay until `release`.
    Result<> open(std::vector<BindMount>& mounts);
    void release(const std::vector<BindMount>& mounts);
    // Copies the mounts that are single files into a container.
    Result<> place_files(const std::string& container, const std::vector<BindMount>& mounts);
    // Passes on what has changed in the folders, in both directions. A failure goes to the user too.
    Result<> exchange(const std::vector<BindMount>& mounts);

private:
    struct Folder {
        std::string volume;
        Helper copier;
        unsigned users = 0;
    };

    Result<Helper*> sandbox(Lock& lock);
    // Nothing for a folder, which later requests are then about.
    Result<std::optional<protocol::SharedFile>> choose(const Path& source, Lock& lock);
    Result<> open_one(BindMount& mount, Lock& lock);
    Result<> exchange_one(const Path& source, Lock& lock);
    void drop(const Path& source);

    TaskEngine& engine_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::optional<Helper> sandbox_;
    std::map<Path, Folder> folders_;
    std::string last_problem_;
};

}  // namespace berm::docker
