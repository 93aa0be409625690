#pragma once

// The filter's record of one of a task's containers.

#include "base/loop.hpp"
#include "helpers/docker/bodies.hpp"

namespace berm::docker {

struct Container : ContainerWish {
    std::string id;
    std::string name;   // the task's name for it
    std::string image;  // as the task named it
    std::string image_id;
    std::string holder;  // empty for a container with only a loopback
    bool is_running = false;
    bool is_removed = false;
    bool is_starting = false;
    bool is_watched = false;
    bool is_told_to_stop = false;
    bool is_restarting = false;
    unsigned starts = 0;
    unsigned restarts = 0;  // by its policy
    unsigned exits = 0;
    std::int64_t status = 0;
    // What Podman last said of the container's health, and since when.
    Json health;
    Clock::time_point health_changed;
};

}  // namespace berm::docker
