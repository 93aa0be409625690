#pragma once

// Turns the volumes and other mounts of a task's services into shares of their plans.

#include "task/services/folder.hpp"
#include "task/services/provision.hpp"

namespace berm::services {

class Mounts {
public:
    // The project's files and setup's volumes come from the layers of `task`.
    Mounts(const Plan& task, const Provision& provision, Folder folder)
        : task_(task), provision_(provision), folder_(std::move(folder)) {}

    // Fills `plan.shares`, with the image's too. Services must start in the order in which they are given here.
    Result<OwnVolumes> add_to(Plan& plan, const Provided& service);
    // The paths of the project that services have, other than the whole of it.
    [[nodiscard]] const Strings& mounted() const { return mounted_; }
    [[nodiscard]] const Strings& notices() const { return notices_; }

private:
    struct Wanted {
        Share share;
        std::string volume;  // its name in the folder, if it is one
    };

    Result<Wanted> wanted_for(const Provided& service, const ServiceMount& mount);
    Result<Share> first_use(const Provided& service, const std::string& volume, Share share);
    Result<Path> stage_folder(const Provided& service, mode_t mode = 0755);
    [[nodiscard]] bool is_shared(const ServiceMount& mount) const;

    const Plan& task_;
    const Provision& provision_;
    Folder folder_;
    std::map<std::string, Path> in_use_;  // each volume's folder in the sandbox that had it first
    std::size_t staged_ = 0;
    Strings mounted_;
    Strings notices_;
};

}  // namespace berm::services
