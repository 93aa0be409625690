#include "helpers/docker/task_volumes.hpp"

#include "helpers/docker/routes.hpp"

namespace berm::docker {

constexpr std::size_t most_volumes = 256;

Result<Json> TaskVolumes::make(VolumeWish wish) {
    using boost::json::object;
    if (views_.contains(wish.name)) return views_[wish.name];
    if (views_.size() >= most_volumes)
        return reject(status::forbidden, "a task can have {} volumes at most. Remove some", most_volumes);
    const object body{{"Name", engines_name(engine_.owner(), wish.name)}, {"Labels", engine_.own_label()}};
    TRY(engine_.make({"POST", "/volumes/create", json_line(body)}));
    return views_[wish.name] =
               object{{"Name", wish.name}, {"Driver", "local"},       {"Mountpoint", ""},
                      {"Scope", "local"},  {"CreatedAt", time_now()}, {"Labels", std::move(wish.labels)}};
}

Result<Json> TaskVolumes::create(VolumeWish wish) {
    const Lock lock(mutex_);
    return make(std::move(wish));
}

Result<Json> TaskVolumes::inspect(const std::string& name) {
    const Lock lock(mutex_);
    if (!views_.contains(name)) return reject(status::not_found, "No such volume: {}", name.substr(0, 200));
    return views_[name];
}

boost::json::array TaskVolumes::list(const Filters& filters) {
    const Lock lock(mutex_);
    boost::json::array views;
    for (const auto& [name, view] : views_) {
        if (filters.takes_name(name) && filters.takes_labels(object_at(view, "/Labels"))) views.push_back(view);
    }
    return views;
}

Result<> TaskVolumes::remove(const std::string& name) {
    TRY(inspect(name));
    const Lock lock(mutex_);
    TRY(engine_.ask({"DELETE", "/volumes/" + engines_name(engine_.owner(), name)}));
    views_.erase(name);
    return {};
}

Result<Json> TaskVolumes::with(const Strings& names, const std::function<Result<Json>()>& make_container) {
    Lock lock(mutex_);
    for (const auto& name : names) TRY(make({name}));
    if (names.empty()) lock.unlock();
    return make_container();
}

}  // namespace berm::docker
