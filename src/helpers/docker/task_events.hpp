#pragma once

// What has happened to a task's containers. The engine's own events would show the user's containers and berm's
// helpers.

#include <deque>

#include "helpers/docker/filters.hpp"
#include "helpers/docker/task_engine.hpp"

namespace berm::docker {

// Any thread may use this.
class TaskEvents {
public:
    // The attributes are the container's labels, with its `name` and `image`.
    void add(const char* action, const std::string& id, boost::json::object attributes);

    struct Cursor {
        Filters filters;
        std::int64_t since = 0;  // in nanoseconds since 1970
    };
    static std::int64_t now();
    // The next events as lines. Waits a second for one at most.
    std::string read(Cursor& cursor, std::int64_t until);

private:
    std::mutex mutex_;
    std::condition_variable added_;
    std::deque<Json> events_;
    std::int64_t latest_ = 0;
};

}  // namespace berm::docker
