#pragma once

// The mirrors of one call: the project's, its submodules', and those of the repositories that --with adds.

#include <list>

#include "base/host.hpp"
#include "remote/laptop_link.hpp"
#include "rig/mirror.hpp"
#include "settings/command.hpp"
#include "settings/lent.hpp"

namespace berm::rig {

class Mirrors {
public:
    // A worker has one such object.
    Mirrors(const remote::Laptop& laptop, Host host);
    Mirrors(const Mirrors&) = delete;
    Mirrors& operator=(const Mirrors&) = delete;
    ~Mirrors();
    static Mirrors& current();

    // Takes the parcels that follow the message.
    Result<> receive(protocol::SendCheckouts checkouts);
    // Makes the mirrors what the laptop has sent. Where that is not enough, it asks for more.
    Result<> update(CheckoutUse use);
    // Refuses a command that would pass over the user's commits, and warns of what the rig lacks.
    [[nodiscard]] Result<> check_for(const Command& command, const Strings& tasks) const;
    // The mirrors' part of `gc`.
    [[nodiscard]] Result<> tidy(bool removes_idle) const;
    // Goes to a folder of the laptop's, if the call has a project.
    [[nodiscard]] Result<> enter(const Path& directory) const;
    // Whether a path of the laptop's is in one of the checkouts.
    [[nodiscard]] bool has_path(const Path& laptops) const;

    // Sends the tasks' branches, and more commits of each checkout on the rig.
    Result<> return_work(const std::map<Path, Strings>& commits = {});

private:
    struct Arrival {
        protocol::CheckoutNews news;
        remote::ParcelFiles parcel;
    };
    [[nodiscard]] Mirror mirror_of(const Arrival& arrival) const { return {laptop_.root, arrival.news.place}; }
    Result<bool> apply();
    Result<> ask_again();

    const remote::Laptop& laptop_;
    Host host_;
    std::list<Arrival> arrivals_;
    Strings conflicting_;  // tasks whose branch the user has moved, in vain
    bool is_updated_ = false;
    bool has_project_ = false;  // the rig has been sent it, now or before
};

}  // namespace berm::rig
