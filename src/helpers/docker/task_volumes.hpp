#pragma once

// A task's named volumes.

#include "helpers/docker/bodies.hpp"
#include "helpers/docker/filters.hpp"
#include "helpers/docker/task_engine.hpp"

namespace berm::docker {

// Any thread may use this.
class TaskVolumes {
public:
    explicit TaskVolumes(TaskEngine& engine) : engine_(engine) {}

    Result<Json> create(VolumeWish wish);
    Result<Json> inspect(const std::string& name);
    boost::json::array list(const Filters& filters);
    Result<> remove(const std::string& name);
    // Makes the volumes that are missing, and keeps all of them while `make_container` runs. The engine would make a
    // missing one by itself, with no label.
    Result<Json> with(const Strings& names, const std::function<Result<Json>()>& make_container);

private:
    Result<Json> make(VolumeWish wish);

    TaskEngine& engine_;
    std::mutex mutex_;
    std::map<std::string, Json> views_;
};

}  // namespace berm::docker
