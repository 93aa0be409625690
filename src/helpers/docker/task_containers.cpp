#include "helpers/docker/task_containers.hpp"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/encoding.hpp"
#include "helpers/docker/port_tunnel.hpp"

namespace berm::docker {

constexpr std::size_t most_containers = 32;
constexpr std::size_t most_volumes = 256;
constexpr std::size_t most_execs = 4096;
// Below the ports that the kernel hands out.
constexpr std::uint16_t first_free_port = 20'000;
constexpr std::uint16_t free_ports = 10'000;

void report(const protocol::FromFilter& message) {
    static std::mutex reporting;
    std::string frame;
    protocol::encode(message, frame);
    const std::scoped_lock turn(reporting);
    best_effort(write_all(STDIN_FILENO, frame));
}

Result<TaskContainers::Held> TaskContainers::held(std::string_view reference) {
    const Lock lock(mutex_);
    if (reference.starts_with('/')) reference.remove_prefix(1);
    auto found = std::ranges::find(containers_, reference, &Container::name);
    const auto begins_so = [&](const Held& one) { return !reference.empty() && one->id.starts_with(reference); };
    if (found == containers_.end() && std::ranges::count_if(containers_, begins_so) == 1)
        found = std::ranges::find_if(containers_, begins_so);
    if (found == containers_.end()) return reject(status::not_found, "No such container: {}", reference.substr(0, 200));
    return *found;
}

Result<Container> TaskContainers::find(std::string_view reference) {
    const auto container = TRY(held(reference));
    const Lock lock(mutex_);
    return *container;
}

Result<std::pair<std::string, Port>> TaskContainers::behind(Port open) {
    const Lock lock(mutex_);
    for (const auto& container : containers_) {
        const auto found = std::ranges::find(container->ports, open, &PortMapping::open);
        if (found != container->ports.end()) return std::pair{container->id, found->inner};
    }
    return fail("no container has that port");
}

Result<Json> TaskContainers::create(std::string name, const Json& body) {
    if (name.starts_with('/')) name.erase(0, 1);
    if (name.empty()) name = "container-" + random_hex(4);
    TRY(check_name(name));
    const auto wish = TRY(screen_container(
        body, {settings_, engine_.is_podman(),
               [&](const std::string& image) { return engine_.ask({"GET", fmt::format("/images/{}/json", image)}); },
               [&](const std::string& other) -> Result<std::string> { return TRY(find(other)).id; }}));
    const Lock making(making_);
    if (const Lock lock(mutex_); containers_.size() >= most_containers)
        return reject(status::forbidden, "a task can have {} containers at most. Remove some", most_containers);
    for (const auto& volume : wish.volumes) TRY(make_volume(volume));
    auto made =
        TRY(engine_.ask({"POST", "/containers/create?name=" + engines_name(owner(), name), json_line(wish.body)}));
    const auto id = text_at(made, "/Id");
    if (const auto placed = wish.ports.empty() ? Result<>{} : place_relay(engine_, id, relay_program_); !placed) {
        best_effort(engine_.ask({"DELETE", fmt::format("/containers/{}?force=1&v=1", id)}));
        return Failure(placed.error());
    }
    const auto image = text_at(body, "/Image");
    report(protocol::Decided{"a container of " + image, true});
    // The engine may warn that it drops a limit, for one.
    for (const auto& warning : array_at(made, "/Warnings"))
        report(protocol::Decided{"the container engine warns", true, text_at(warning, "")});
    const Lock lock(mutex_);
    containers_.push_back(std::make_shared<Container>(Container{id, name, image, wish.ports, wish.removes_itself}));
    return made;
}

bool TaskContainers::open_port(Port port, Lock& lock) {
    if (!ports_.try_emplace(port).second) return false;
    report(protocol::ContainerPort{port, true});
    changed_.wait_for(lock, std::chrono::seconds(30), [&] { return ports_[port].has_value(); });
    if (ports_[port].value_or(false)) return true;
    ports_.erase(port);
    return false;
}

Result<> TaskContainers::open_ports(Container& container, Lock& lock) {
    constexpr int most_tries = 100;
    for (auto& mapping : container.ports) {
        const bool takes_any = mapping.asked == Port{};
        for (int tries = takes_any ? most_tries : 1; tries > 0 && mapping.open == Port{}; --tries) {
            const auto port =
                takes_any ? static_cast<Port>(first_free_port + (ports_tried_++ % free_ports)) : mapping.asked;
            if (open_port(port, lock)) mapping.open = port;
        }
        if (mapping.open != Port{}) continue;
        close_ports(container);
        return reject(status::failed, "Bind for 127.0.0.1:{} failed: port is already allocated",
                      static_cast<unsigned>(mapping.asked));
    }
    return {};
}

void TaskContainers::close_ports(Container& container) {
    for (auto& mapping : container.ports) {
        if (ports_.erase(mapping.open) != 0) report(protocol::ContainerPort{mapping.open, false});
        mapping.open = Port{};
    }
}

Result<> TaskContainers::start(const Call& call) {
    const auto container = TRY(held(call.object));
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return !container->is_starting; });
    container->is_starting = true;
    container->is_running = true;
    auto outcome = open_ports(*container, lock);
    lock.unlock();
    if (const auto started = outcome ? engine_.ask({"POST", call.target(container->id)}) : Result<Json>(); !started)
        outcome = Failure(started.error());
    lock.lock();
    container->is_starting = false;
    ++container->starts;
    changed_.notify_all();
    // After a failure, the watcher finds the container at rest.
    if (!std::exchange(container->is_watched, true)) std::thread([this, container] { watch(container); }).detach();
    return outcome;
}

// Waits for the exit, and carries out --rm. The engine could do that, but Podman then loses the exit status.
void TaskContainers::watch(const Held& container) {
    Lock lock(mutex_);
    // The container may have been started again by the time that its exit is known here.
    for (unsigned seen = 0; std::exchange(seen, container->starts) != container->starts;) {
        lock.unlock();
        const auto ended = engine_.ask({"POST", fmt::format("/containers/{}/wait", container->id)});
        lock.lock();
        container->status = ended ? number_at(*ended, "/StatusCode") : 128 + SIGKILL;
        ++container->exits;
        changed_.notify_all();
        changed_.wait(lock, [&] { return !container->is_starting; });
    }
    container->is_running = container->is_watched = false;
    close_ports(*container);
    changed_.notify_all();
    lock.unlock();
    if (container->removes_itself) best_effort(remove(container->id, true));
}

Result<> TaskContainers::stop(const Call& call) {
    const auto container = TRY(held(call.object));
    TRY(engine_.ask({"POST", call.target(container->id)}));
    // Waits until the container's ports are free for the next request.
    Lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds(5), [&] { return !container->is_running; });
    return {};
}

Result<std::function<std::optional<std::int64_t>()>> TaskContainers::prepare_wait(const Call& call) {
    const auto container = TRY(held(call.object));
    const auto condition = call.value_of("condition");
    const Lock before(mutex_);
    return [this, container, condition, exits = container->exits] {
        Lock lock(mutex_);
        const bool is_over = changed_.wait_for(lock, std::chrono::seconds(1), [&] {
            if (container->is_removed) return !container->is_running;
            return condition == "next-exit" ? container->exits != exits
                                            : condition != "removed" && !container->is_running;
        });
        return is_over ? std::optional(container->status) : std::nullopt;
    };
}

Result<> TaskContainers::remove(const std::string& id, bool by_force) {
    const auto container = TRY(held(id));
    if (by_force && engine_.is_podman())
        best_effort(engine_.ask({"POST", fmt::format("/containers/{}/kill", container->id)}));
    // A container's unnamed volumes go with it, since nothing would say later whose they were.
    const auto removed = engine_.ask({"DELETE", fmt::format("/containers/{}?v=1&force={}", container->id, by_force)});
    if (!removed && removed.error().code != status::not_found) return Failure(removed.error());
    const Lock lock(mutex_);
    container->is_removed = true;
    close_ports(*container);
    std::erase(containers_, container);
    changed_.notify_all();
    return {};
}

Result<Json> TaskContainers::create_exec(const std::string& id, const Json& body) {
    auto made = TRY(engine_.ask({"POST", fmt::format("/containers/{}/exec", id), json_line(TRY(screen_exec(body)))}));
    const Lock lock(mutex_);
    if (execs_.size() == most_execs) execs_.pop_front();
    execs_.push_back(text_at(made, "/Id"));
    return made;
}

Result<std::string> TaskContainers::find_exec(const std::string& id) {
    const Lock lock(mutex_);
    if (contains(execs_, id)) return id;
    return reject(status::not_found, "No such exec instance: {}", id.substr(0, 200));
}

Result<> TaskContainers::make_volume(const std::string& name) {
    const auto known = volumes();
    if (contains(known, name)) return {};
    if (known.size() >= most_volumes)
        return reject(status::forbidden, "a task can have {} volumes at most. Remove some", most_volumes);
    using boost::json::object;
    TRY(engine_.ask(
        {"POST", "/volumes/create",
         json_line(object{{"Name", engines_name(owner(), name)}, {"Labels", object{{owner_label, owner()}}}})}));
    const Lock lock(mutex_);
    volumes_.insert(name);
    return {};
}

Result<> TaskContainers::create_volume(const std::string& name) {
    const Lock making(making_);
    return make_volume(name);
}

Result<> TaskContainers::remove_volume(const std::string& name) {
    // Or a container could be made meanwhile, and the engine would make its volume anew, with no label.
    const Lock making(making_);
    if (!contains(volumes(), name)) return reject(status::not_found, "No such volume: {}", name.substr(0, 200));
    TRY(engine_.ask({"DELETE", "/volumes/" + engines_name(owner(), name)}));
    const Lock lock(mutex_);
    volumes_.erase(name);
    return {};
}

Strings TaskContainers::volumes() {
    const Lock lock(mutex_);
    return {volumes_.begin(), volumes_.end()};
}

void TaskContainers::set_rules(NetworkRules rules) {
    const Lock lock(mutex_);
    settings_.rules = std::move(rules);
}

std::optional<Grant> TaskContainers::grant_for(const Endpoint& registry) {
    const Lock lock(mutex_);
    return decide(settings_.rules, registry);
}

void TaskContainers::take_answer(const protocol::ContainerPort& answer) {
    const Lock lock(mutex_);
    if (const auto found = ports_.find(answer.port); found != ports_.end() && !found->second)
        found->second = answer.is_open;
    changed_.notify_all();
}

Result<> TaskContainers::clear() {
    making_.lock();
    return engine_.clear(owner());
}

}  // namespace berm::docker
