#include "helpers/docker/task_engine.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/tar.hpp"
#include "helpers/docker/bodies.hpp"
#include "helpers/docker/port_tunnel.hpp"

namespace berm::docker {

void report(const protocol::FromFilter& message) {
    static std::mutex reporting;
    std::string frame;
    protocol::encode(message, frame);
    const std::scoped_lock turn(reporting);
    best_effort(write_all(STDIN_FILENO, frame));
}

std::string time_now() {
    const auto now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

boost::json::object TaskEngine::own_label() const {
    return {{owner_label, owner()}};
}

Result<Json> TaskEngine::make(const Outgoing& request) {
    Lock lock(mutex_);
    if (has_ended_) return fail("the task has ended");
    ++making_;
    lock.unlock();
    auto made = ask(request);
    lock.lock();
    --making_;
    changed_.notify_all();
    return made;
}

Result<std::string> TaskEngine::relay_image() {
    const Lock lock(importing_);
    if (!relay_image_.empty()) return relay_image_;
    const auto name = fmt::format("localhost/{}", engines_name(owner(), "relay"));
    const auto top = [](const Path& path) { return path.relative_to("/"); };
    TRY(make({.method = "POST",
              .target = fmt::format("/images/create?fromSrc=-&repo={}&changes={}", percent_encoded(name),
                                    percent_encoded(fmt::format("LABEL {}={}", owner_label, owner()))),
              .body = tar_of({{top(relay_folder), "", S_IFDIR | 0755}, {top(relay_path), relay_program_, 0555}}),
              .is_archive = true}));
    const auto image = ask({"GET", fmt::format("/images/{}/json", name)});
    if (!image) return fail("the engine did not take the image of berm's helpers: {}", image.error().message);
    return relay_image_ = text_at(*image, "/Id");
}

NetworkRules TaskEngine::rules() {
    const Lock lock(mutex_);
    return rules_;
}

void TaskEngine::set_rules(NetworkRules rules) {
    const Lock lock(mutex_);
    rules_ = std::move(rules);
}

Json TaskEngine::logins_for(const std::string& registry) {
    Lock lock(mutex_);
    logins_.erase(registry);
    report(protocol::ImageLogin{registry});
    if (!changed_.wait_for(lock, std::chrono::minutes(2), [&] { return logins_.contains(registry); })) return {};
    return parse_json(logins_[registry]).value_or(Json());
}

void TaskEngine::take_answer(protocol::ImageLogin answer) {
    const Lock lock(mutex_);
    logins_[answer.registry] = std::move(answer.logins);
    changed_.notify_all();
}

Result<> TaskEngine::end() {
    Lock lock(mutex_);
    has_ended_ = true;
    changed_.wait(lock, [&] { return making_ == 0; });
    lock.unlock();
    return clear(owner());
}

}  // namespace berm::docker
