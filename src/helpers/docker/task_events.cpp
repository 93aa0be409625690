#include "helpers/docker/task_events.hpp"

namespace berm::docker {

constexpr std::size_t most_events = 512;

std::int64_t TaskEvents::now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void TaskEvents::add(const char* action, const std::string& id, boost::json::object attributes) {
    using boost::json::object;
    const Lock lock(mutex_);
    latest_ = std::max(latest_ + 1, now());
    if (events_.size() == most_events) events_.pop_front();
    events_.emplace_back(object{{"Type", "container"},
                                {"Action", action},
                                {"status", action},
                                {"id", id},
                                {"Actor", object{{"ID", id}, {"Attributes", std::move(attributes)}}},
                                {"scope", "local"},
                                {"time", latest_ / std::nano::den},
                                {"timeNano", latest_}});
    added_.notify_all();
}

std::string TaskEvents::read(Cursor& cursor, std::int64_t until) {
    Lock lock(mutex_);
    if (until > now()) added_.wait_for(lock, std::chrono::seconds(1), [&] { return latest_ >= cursor.since; });
    const auto& filters = cursor.filters;
    std::string lines;
    for (const auto& event : events_) {
        const auto time = number_at(event, "/timeNano");
        const auto name = text_at(event, "/Actor/Attributes/name");
        if (time >= cursor.since && time <= until && filters.takes("type", {"container"}) &&
            filters.takes("event", {text_at(event, "/Action")}) &&
            filters.takes("image", {text_at(event, "/Actor/Attributes/image")}) &&
            (filters.takes("container", {name}) || filters.takes_id("container", text_at(event, "/id"))) &&
            filters.takes_labels(object_at(event, "/Actor/Attributes")))
            lines += json_line(event);
    }
    cursor.since = std::max(cursor.since, latest_ + 1);
    return lines;
}

}  // namespace berm::docker
