#include "helpers/docker/task_containers.hpp"

#include <poll.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/encoding.hpp"

namespace berm::docker {

constexpr std::size_t most_containers = 32;
constexpr std::size_t most_execs = 4096;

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

std::vector<Container> TaskContainers::all() {
    const Lock lock(mutex_);
    std::vector<Container> copies;
    for (const auto& container : containers_) copies.insert(copies.begin(), *container);
    return copies;
}

Result<Json> TaskContainers::inspect(const std::string& id) {
    const auto container = TRY(held(id));
    const Engine::Outgoing request{"GET", fmt::format("/containers/{}/json", id)};
    auto facts = TRY(own_.engine.ask(request));
    Lock lock(mutex_);
    // Until the watcher has seen an exit, the container's files are not back and its restart is not decided.
    if (const auto exits = container->exits; text_at(facts, "/State/Status") == "exited") {
        changed_.wait_for(lock, std::chrono::seconds(5), [&] {
            return !container->is_running || container->is_restarting || container->is_starting ||
                   container->exits != exits;
        });
    }
    const auto& health = object_at(facts, "/State/Health");
    if (!own_.engine.is_podman() || text_at(facts, "/State/Status") != "running" ||
        array_at(facts, "/Config/Healthcheck/Test").size() < 2)
        return facts;
    // Podman leaves its health checks to systemd's timers. Where no check has come in its time, there are none.
    const auto interval = std::chrono::nanoseconds(number_at(facts, "/Config/Healthcheck/Interval"));
    if (std::exchange(container->health, health) != health) container->health_changed = Clock::now();
    if (Clock::now() - container->health_changed < interval + Duration(500)) return facts;
    container->health_changed = Clock::now();
    lock.unlock();
    best_effort(own_.engine.ask({"GET", fmt::format("/libpod/containers/{}/healthcheck", id)}));
    return own_.engine.ask(request);
}

Result<PortPlace> TaskContainers::behind(Port open) {
    for (const auto& container : all()) {
        const auto found = std::ranges::find(container.ports, open, &PortMapping::open);
        if (found == container.ports.end()) continue;
        if (container.holder.empty()) return PortPlace{container.id, found->inner};
        const auto endpoints = own_.networks.endpoints_of(container.holder);
        return PortPlace{container.holder, found->inner,
                         endpoints.empty() ? "" : text_at(endpoints.begin()->value(), "/IPAddress")};
    }
    return fail("no container has that port");
}

void TaskContainers::tell(const char* action, const Container& container) {
    auto attributes = container.labels;
    attributes["name"] = container.name;
    attributes["image"] = to_json(container.image);
    if (std::string_view(action) == "die") attributes["exitCode"] = std::to_string(container.status);
    own_.events.add(action, container.id, std::move(attributes));
}

Result<> TaskContainers::tell_network(const Held& container) {
    const Lock turn(telling_);
    Lock lock(mutex_);
    if (container->holder.empty() || !container->attachment.joined.empty()) return {};
    TaskNetworks::Tenant tenant{container->id, container->name, container->is_running && !container->is_removed};
    lock.unlock();
    return own_.networks.set_tenant(container->holder, std::move(tenant));
}

Result<> TaskContainers::find_network(Container& container) {
    const auto& attachment = container.attachment;
    if (!attachment.joined.empty()) {
        container.holder = TRY(find(attachment.joined)).holder;
        own_.networks.share(container.holder);
    } else if (own_.engine.settings().has_own_kernel) {
        for (const auto& endpoint : attachment.endpoints) TRY(own_.networks.inspect(endpoint.network));
    } else if (!attachment.endpoints.empty()) {
        container.holder = TRY(own_.networks.hold(attachment));
    }
    if (!container.holder.empty()) container.live_in(container.holder, own_.engine.is_podman());
    return {};
}

Result<Json> TaskContainers::make(Container& container) {
    auto& engine = own_.engine;
    TRY(own_.shared.open(container.mounts));
    container.mount_copies();
    TRY(find_network(container));
    const bool needs_relay = container.holder.empty() && !container.ports.empty();
    if (needs_relay) container.make_room_for_relay();
    auto made = TRY(own_.volumes.with(container.volumes, [&] {
        return engine.make({"POST", "/containers/create?name=" + engines_name(engine.owner(), container.name),
                            json_line(std::exchange(container.body, {}))});
    }));
    container.id = text_at(made, "/Id");
    if (!container.holder.empty()) TRY(TaskNetworks::point_to_resolver(engine, container.id));
    if (needs_relay) TRY(place_relay(engine, container.id, engine.relay_program()));
    return made;
}

Result<Json> TaskContainers::create(std::string name, const Json& body) {
    if (name.starts_with('/')) name.erase(0, 1);
    if (name.empty()) name = "container-" + random_hex(4);
    TRY(check_name(name));
    const auto image_name = text_at(body, "/Image");
    const auto image = TRY(own_.images.find(image_name));
    const auto container = std::make_shared<Container>(Container{
        TRY(screen_container(image.completed(body),
                             {own_.engine.settings(), own_.engine.is_podman(),
                              [&](const std::string& /*name*/) -> Result<Json> { return image.for_screen(); },
                              [&](const std::string& other) -> Result<std::string> { return TRY(find(other)).id; }})),
        "", name, image_name, image.id()});
    Lock lock(mutex_);
    if (std::ranges::find(containers_, name, &Container::name) != containers_.end())
        return reject(status::conflict, "Conflict. The container name \"/{}\" is already in use", name);
    if (containers_.size() + being_made_ >= most_containers)
        return reject(status::forbidden, "a task can have {} containers at most. Remove some", most_containers);
    ++being_made_;
    lock.unlock();
    auto made = make(*container);
    if (made) {
        report(protocol::Decided{"a container of " + image_name, true});
        // The engine may warn that it drops a limit, for one. What it says of the host's routing does not matter here.
        boost::json::array warnings;
        for (const auto& warning : array_at(*made, "/Warnings")) {
            if (mentions(text_at(warning, ""), "IPv4 forwarding")) continue;
            report(protocol::Decided{"the container engine warns", true, text_at(warning, "")});
            warnings.push_back(warning);
        }
        made = Json(boost::json::object{{"Id", container->id}, {"Warnings", warnings}});
    } else {
        if (!container->id.empty()) best_effort(own_.engine.remove_container(container->id));
        own_.networks.release(container->holder);
        own_.shared.release(container->mounts);
    }
    lock.lock();
    --being_made_;
    if (made) tell("create", *containers_.emplace_back(container));
    return made;
}

Result<> TaskContainers::rename(const std::string& reference, std::string name) {
    if (name.starts_with('/')) name.erase(0, 1);
    TRY(check_name(name));
    const auto container = TRY(held(reference));
    TRY(own_.engine.ask({"POST", fmt::format("/containers/{}/rename?name={}", container->id,
                                             engines_name(own_.engine.owner(), name))}));
    Lock lock(mutex_);
    container->name = name;
    tell("rename", *container);
    lock.unlock();
    return tell_network(container);
}

Result<> TaskContainers::run(const Held& container, const std::string& target) {
    TRY(own_.shared.place_files(container->id, container->mounts));
    best_effort(own_.shared.exchange(container->mounts));
    TRY(tell_network(container));
    TRY(own_.engine.ask({"POST", target}));
    return {};
}

Result<> TaskContainers::start(const Call& call) {
    const auto container = TRY(held(call.object));
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return !container->is_starting; });
    container->is_starting = container->is_running = true;
    container->is_told_to_stop = false;
    auto outcome = ports_.open(container->ports, lock);
    lock.unlock();
    if (outcome) outcome = run(container, call.target(container->id));
    lock.lock();
    container->is_starting = false;
    container->is_told_to_stop = container->is_told_to_stop || !outcome;
    container->health_changed = Clock::now();
    ++container->starts;
    if (outcome) tell("start", *container);
    if (outcome && call.pattern.ends_with("restart")) tell("restart", *container);
    changed_.notify_all();
    // After a failure, the watcher finds the container at rest.
    if (!std::exchange(container->is_watched, true)) std::thread([this, container] { watch(container); }).detach();
    return outcome;
}

// Keeps the container's mounted folders up to date meanwhile.
std::int64_t TaskContainers::await_exit(const Held& container) {
    constexpr std::int64_t lost = 128 + SIGKILL;
    auto waiting = own_.engine.send({"POST", fmt::format("/containers/{}/wait", container->id)});
    if (!waiting) return lost;
    std::jthread exchanging;
    if (!container->mounts.empty()) {
        exchanging = std::jthread([&](const std::stop_token& stop) {
            std::condition_variable_any pause;
            Lock lock(mutex_);
            // A large folder gets a tenth of a core at most.
            for (Clock::duration took{};
                 !pause.wait_for(lock, stop, Duration(500) + (10 * took), [&] { return stop.stop_requested(); });) {
                lock.unlock();
                const auto began = Clock::now();
                best_effort(own_.shared.exchange(container->mounts));
                took = Clock::now() - began;
                lock.lock();
            }
        });
    }
    const auto head = Engine::await_head(*waiting, "POST");
    const auto ended = head ? Engine::read_answer(*waiting, *head) : Failure(head.error());
    best_effort(own_.shared.exchange(container->mounts));
    return ended ? number_at(*ended, "/StatusCode") : lost;
}

// Starts the container again, after a pause that doubles each time, if its policy says so.
void TaskContainers::restart_by_policy(const Held& container, Lock& lock) {
    if (!container->is_restarting) return;
    const auto pause = Duration(100) * (1U << std::min(container->restarts, 7U));
    const auto starts = container->starts;
    const bool is_overtaken = changed_.wait_for(lock, pause, [&] {
        return container->is_told_to_stop || container->is_starting || container->starts != starts;
    });
    if (!is_overtaken) {
        container->is_starting = true;
        lock.unlock();
        const auto started = run(container, fmt::format("/containers/{}/start", container->id));
        lock.lock();
        container->is_starting = false;
        ++container->restarts;
        if (started) ++container->starts;
        if (started) tell("start", *container);
        changed_.notify_all();
    }
    container->is_restarting = false;
}

// Waits for the exit, and carries out --rm. The engine could do that, but Podman then loses the exit status.
void TaskContainers::watch(const Held& container) {
    Lock lock(mutex_);
    // The container may have been started again by the time that its exit is known here.
    for (unsigned seen = 0; std::exchange(seen, container->starts) != container->starts;) {
        lock.unlock();
        const auto status = await_exit(container);
        lock.lock();
        container->status = status;
        ++container->exits;
        const auto& [policy, most_tries] = container->restart;
        const bool tries_again =
            policy == "on-failure" ? status != 0 && (most_tries == 0 || std::cmp_less(container->restarts, most_tries))
                                   : policy != "no";
        container->is_restarting =
            tries_again && !container->is_told_to_stop && !container->is_starting && seen == container->starts;
        tell("die", *container);
        changed_.notify_all();
        restart_by_policy(container, lock);
        changed_.wait(lock, [&] { return !container->is_starting; });
    }
    container->is_running = container->is_watched = false;
    ports_.close(container->ports);
    lock.unlock();
    best_effort(tell_network(container));
    changed_.notify_all();
    if (container->removes_itself) best_effort(remove(container->id, true));
}

Result<> TaskContainers::stop(const Call& call) {
    const auto container = TRY(held(call.object));
    const bool is_kill = call.pattern.ends_with("kill");
    const auto signal = lower_case(call.value_of("signal"));
    const bool ends_it = !is_kill || signal.empty() || contains(split("9 kill sigkill", ' '), signal);
    Lock lock(mutex_);
    container->is_told_to_stop = container->is_told_to_stop || ends_it;
    changed_.notify_all();
    changed_.wait(lock, [&] { return !container->is_starting; });
    if (is_kill) tell("kill", *container);
    lock.unlock();
    TRY(own_.engine.ask({"POST", call.target(container->id)}));
    if (!ends_it) return {};
    // Waits until the container's ports are free for the next request.
    lock.lock();
    changed_.wait_for(lock, std::chrono::seconds(30), [&] { return !container->is_running; });
    if (!is_kill) tell("stop", *container);
    lock.unlock();
    best_effort(tell_network(container));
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
    Lock lock(mutex_);
    container->is_told_to_stop = container->is_told_to_stop || by_force;
    lock.unlock();
    TRY(own_.engine.remove_container(container->id, by_force));
    lock.lock();
    if (std::erase(containers_, container) == 0) return {};
    container->is_told_to_stop = true;
    changed_.notify_all();
    // Its last writes to mounted folders are passed on by then.
    changed_.wait_for(lock, std::chrono::seconds(30), [&] { return !container->is_running; });
    container->is_removed = true;
    ports_.close(container->ports);
    lock.unlock();
    best_effort(tell_network(container));
    own_.networks.release(container->holder);
    own_.shared.release(container->mounts);
    lock.lock();
    tell("destroy", *container);
    changed_.notify_all();
    return {};
}

Result<Json> TaskContainers::create_exec(const Container& container, const Json& body) {
    const auto wish = json_line(TRY(screen_exec(body)));
    best_effort(own_.shared.exchange(container.mounts));
    auto made = TRY(own_.engine.ask({"POST", fmt::format("/containers/{}/exec", container.id), wish}));
    const Lock lock(mutex_);
    if (execs_.size() == most_execs) execs_.pop_front();
    execs_.emplace_back(text_at(made, "/Id"), container.id);
    return made;
}

Result<Container> TaskContainers::find_exec(const std::string& id) {
    Lock lock(mutex_);
    const auto found = std::ranges::find_if(execs_, [&](const auto& exec) { return exec.first == id; });
    if (found == execs_.end()) return reject(status::not_found, "No such exec instance: {}", id.substr(0, 200));
    const auto container = found->second;
    lock.unlock();
    return find(container);
}

void TaskContainers::take_answer(const protocol::ContainerPort& answer) {
    const Lock lock(mutex_);
    ports_.take_answer(answer);
}

}  // namespace berm::docker
