#include "task/services/services.hpp"

#include <ranges>
#include <span>

#include "base/tree.hpp"

namespace berm::services {

using namespace protocol;
using Stage = Service::Stage;

namespace {

constexpr Duration time_between_sums{250};
constexpr Duration time_to_stop = std::chrono::seconds(10);

std::vector<ServiceSpec> specs_of(const Provision& provision) {
    std::vector<ServiceSpec> specs;
    specs.reserve(provision.services.size());
    for (const auto& service : provision.services) specs.push_back(service.spec);
    return specs;
}

bool depends_on(const ServiceSpec& client, const ServiceSpec& needed) {
    return std::ranges::count(client.dependencies, needed.name, &Dependency::service) > 0;
}

bool has_reached(const Service& service, Dependency::Until until) {
    const auto stage = service.stage();
    if (stage == Stage::completed) return true;
    if (until == Dependency::Until::completed) return false;
    return stage == Stage::ready || (stage == Stage::checking && until == Dependency::Until::started);
}

Error failure_of(const Service& service, const Strings& notices) {
    constexpr std::size_t lines_shown = 15;
    const auto lines = split(service.recent_output(), '\n');
    std::string text;
    for (const auto& notice : notices) text += notice + "\n";
    for (const auto line : std::span(lines).last(std::min(lines.size(), lines_shown)))
        text += fmt::format("  {} | {}\n", service.spec().name, as_plain_text(line.substr(0, 500)));
    return {text + service.problem(), service_failed};
}

}  // namespace

Services::Services(Loop& loop, const Supervision& job, Hooks hooks)
    : loop_(loop),
      job_(job),
      hooks_(std::move(hooks)),
      folder_(Folder::in(job.state.parent())),
      switchboard_(specs_of(job.services), job.services.task) {}

Result<> Services::start(const Starter& starter) {
    if (job_.services.services.empty()) return {};
    // The task's last supervisor may have been killed.
    TRY(settle(job_.project.tiers, folder_, Volumes::kept));
    Mounts mounts(job_.plan, job_.services, folder_);
    for (const auto& provided : job_.services.services) {
        if (const auto started = start_one(provided, mounts, starter); !started)
            return fail("the service {} cannot start: {}", provided.spec.name, started.error().message);
        TRY(starter.keep_waiting(""));
        for (auto& service : services_) advance(service);
    }
    append(notices_, mounts.notices());
    files_read_ = mounts.mounted();
    next_sum_ = loop_.after(time_between_sums, [this] { check_sum(); });
    return {};
}

Result<> Services::start_one(const Provided& provided, Mounts& mounts, const Starter& starter) {
    const auto& name = provided.spec.name;
    const auto& tier = job_.tier;
    TRY(note_running(folder_, name, tier, {}));
    const auto empty = folder_.staged(name) / "empty";
    TRY(make_folders(empty));
    auto plan = TRY(plan_service(provided, job_.plan, limits_beside(job_.plan, job_.services, tier), empty));
    const auto volumes = TRY(mounts.add_to(plan, provided));
    const Fd no_gateway;
    auto sandbox = TRY(tier.start(plan, folder_.state(name), {starter.settings, no_gateway, starter.keep_waiting}));
    TRY(note_running(folder_, name, tier, volumes));
    if (std::ranges::any_of(plan.shares, [](const Share& share) { return share.form != Share::Form::overlay; }))
        with_volumes_.insert(name);

    write_output(name, "");  // so that even a silent service has a log
    const auto member = services_.size();
    switchboard_.join(member, sandbox->guest());
    sandbox->watch_limits(loop_, [this](const confine::LimitBreach& breach) { note_breach(breach); });
    services_.emplace_back(
        loop_, provided, std::move(plan), std::move(sandbox),
        Service::Hooks{[this, member](FromGuest& message) { return switchboard_.handle(member, message); },
                       [this, &name](const std::string& bytes) { write_output(name, bytes); },
                       [this](const std::string& text) { note_setback(text); },
                       [this, member] { switchboard_.leave(member); }});
    return {};
}

// A dependency that is not among the services is the task's own, which starts last.
void Services::advance(Service& service) {
    if (service.stage() != Stage::waiting) return;
    for (const auto& [name, until] : service.spec().dependencies) {
        const auto other = std::ranges::find(services_, name, [](const Service& one) { return one.spec().name; });
        if (other == services_.end() || has_reached(*other, until)) continue;
        if (other->stage() == Stage::failed) service.give_up(fmt::format("was not started, since it needs {}", name));
        return;
    }
    service.run();
}

// Nothing needs it, and it is a worker, or stands beside a devcontainer, which an editor would start without it.
bool Services::is_optional(const Service& service) const {
    const auto& spec = service.spec();
    const auto& task = job_.services.task;
    const auto needs_it = [&](const ServiceSpec& other) {
        return depends_on(other, spec) || other.shares_network_of == spec.name;
    };
    const bool is_worker = spec.restarts && !service.is_server();
    return (task ? !needs_it(*task) : is_worker) && !service.has_check() &&
           std::ranges::none_of(job_.services.services, needs_it, &Provided::spec);
}

bool Services::is_awaited(const Service& service) const {
    if (service.has_crashed() && is_optional(service)) return false;
    const auto& task = job_.services.task;
    auto until = Dependency::Until::healthy;
    for (const auto& dependency : task ? task->dependencies : std::vector<Dependency>{}) {
        if (dependency.service == service.spec().name) until = std::max(until, dependency.until);
    }
    return service.stage() != Stage::failed && !has_reached(service, until);
}

Result<> Services::await_ready(const Starter& starter) {
    constexpr Duration silent_wait = std::chrono::seconds(3);
    Strings awaited;
    const auto is_failed = [](const Service& service) { return service.stage() == Stage::failed; };
    // A resumed task must be able to mend a service that it broke.
    const auto is_fatal = [&](const Service& service) {
        return is_failed(service) && !job_.plan.services_may_fail && !is_optional(service);
    };
    const auto must_wait = [&] {
        awaited.clear();
        for (auto& service : services_) {
            advance(service);
            if (is_awaited(service)) awaited.push_back(service.spec().name);
        }
        return !awaited.empty() && fatal_breach_.empty() && std::ranges::none_of(services_, is_fatal);
    };
    for (bool has_told = false; must_wait();) {
        const auto& limit = job_.plan.limits.timeout ? job_.plan.limits.timeout : job_.plan.limits.round_timeout;
        if (limit && Clock::now() - began_ > *limit)
            return Failure(Error{fmt::format("the time limit of {} was reached while waiting for the service {}",
                                             describe(*limit), some_of(awaited)),
                                 service_failed});
        const bool tells = Clock::now() - began_ > silent_wait && !std::exchange(has_told, true);
        TRY(starter.keep_waiting(tells ? "waiting for the service " + some_of(awaited) : ""));
        loop_.turn_while(must_wait, Duration(100));
    }
    if (!fatal_breach_.empty()) return Failure(Error{"while the services started, " + fatal_breach_, service_failed});
    for (const auto& service : services_ | std::views::filter(is_failed)) {
        if (is_fatal(service)) return Failure(failure_of(service, notices()));
        const auto notice =
            fmt::format("{}, so the task goes on without it. `berm log {} --service {}` shows its output",
                        service.problem(), job_.task.name(), service.spec().name);
        TRY(starter.keep_waiting(notice));
        notices_.push_back(notice);
    }
    for (auto& service : services_) service.report_setbacks();
    return {};
}

Duration Services::left_of(Duration limit) const {
    if (services_.empty()) return limit;
    return std::max(limit - std::chrono::ceil<Duration>(Clock::now() - began_), Duration(1));
}

Features Services::features() const {
    Strings names;
    for (const auto& [spec, image] : job_.services.services)
        names.push_back(fmt::format("{} ({})", spec.name, image.name));
    return names.empty() ? Features{} : Features{{"services", join(names, ", ")}};
}

void Services::attach(Sandbox& task) {
    if (services_.empty()) return;
    task_ = &task;
    switchboard_.join(switchboard_.task(), task.guest());
    for (const auto& service : services_)
        task.guest().send(ServiceOutput{service.spec().name, service.recent_output()});
}

void Services::detach() {
    task_ = nullptr;
    switchboard_.leave(switchboard_.task());
}

void Services::write_output(const std::string& service, const std::string& bytes) {
    // A flood of output must not pile up in front of the task's own streams.
    if (task_ != nullptr && !task_->guest().has_backlog()) task_->guest().send(ServiceOutput{service, bytes});
    if (!job_.task.folder.is_logging()) return;
    const auto folder = Folder::in(job_.task.folder.path());
    const auto [log, is_new] = logs_.try_emplace(service, folder.log(service));
    if (is_new) best_effort(make_folders(folder.logs(), 0700));
    log->second.append(bytes);
}

void Services::note_setback(const std::string& text) {
    if (contains(notices_, text)) return;
    notices_.push_back(text);
    job_.task.folder.log(EventKind::task, text);
    if (task_ != nullptr) hooks_.tell_user(text);
}

void Services::note_breach(const confine::LimitBreach& breach) {
    if (breach.ends_task && fatal_breach_.empty()) fatal_breach_ = breach.message;
    hooks_.on_breach(breach);
}

ResourceUse Services::use_beside(ResourceUse use) const {
    for (const auto& service : services_) {
        const auto more = service.sandbox().resource_use();
        use = {use.cpu_milliseconds + more.cpu_milliseconds, use.memory + more.memory, use.disk + more.disk,
               use.processes + more.processes};
    }
    return use;
}

// Each sandbox is held to the whole of each limit by its tier. This holds their sum to it.
void Services::check_sum() {
    const auto begun = Clock::now();
    const auto& limits = job_.plan.limits;
    auto use = use_beside(task_ != nullptr ? task_->resource_use() : ResourceUse{});
    if (use.memory > limits.memory.count) {
        use.memory = task_ != nullptr ? task_->exact_memory().count : 0;
        for (const auto& service : services_) use.memory += service.sandbox().exact_memory().count;
    }
    const auto report = [&](const char* what, const auto& limit, const char* option) {
        note_breach({fmt::format("the task and its services together passed the {} of {}. Raise it with {}", what,
                                 limit, option),
                     true});
    };
    if (use.memory > limits.memory.count) return report("memory limit", limits.memory, "--memory");
    if (use.disk > limits.disk.count) return report("disk limit", limits.disk, "--disk");
    if (use.processes > limits.pids && !job_.tier.for_services().splits_limits)
        return report("limit on processes", limits.pids, "--pids");
    next_sum_->due = Clock::now() + std::max<Clock::duration>(time_between_sums, 10 * (Clock::now() - begun));
}

// A database may wait for its clients to leave, so a service stops only after those that depend on it.
void Services::stop_gently() {
    const auto is_needed = [&](const Service& service) {
        return std::ranges::any_of(services_, [&](const Service& other) {
            return other.is_running() && with_volumes_.contains(other.spec().name) &&
                   depends_on(other.spec(), service.spec());
        });
    };
    Strings running;
    const auto must_wait = [&] {
        running.clear();
        for (auto& service : services_) {
            const bool has_volumes = with_volumes_.contains(service.spec().name);
            if (!is_needed(service)) service.ask_to_stop();
            if (has_volumes && service.is_running()) running.push_back(service.spec().name);
        }
        return !running.empty() && fatal_breach_.empty();
    };
    loop_.turn_while(must_wait, time_to_stop);
    if (fatal_breach_.empty() && !running.empty())
        notices_.push_back(fmt::format("the service {} did not stop within {}, and was killed", some_of(running),
                                       describe(time_to_stop)));
}

void Services::gather_reads() {
    for (auto& service : services_) service.ask_for_reads();
    const auto is_silent = [](const Service& service) { return !service.reads(); };
    loop_.turn_while([&] { return std::ranges::any_of(services_, is_silent); }, time_to_stop);
    for (const auto& service : services_) append(files_read_, service.reads().value_or(Strings{""}));
    // Without a volume, nothing of a service's stays.
    if (with_volumes_.empty()) files_read_.clear();
}

Result<> Services::finish(Volumes volumes) {
    if (job_.services.services.empty()) return {};
    if (volumes == Volumes::kept) stop_gently();
    if (volumes == Volumes::kept) gather_reads();
    next_sum_.reset();
    for (std::size_t member = 0; !services_.empty(); ++member, services_.pop_front()) {
        auto& sandbox = services_.front().sandbox();
        switchboard_.leave(member);
        sandbox.stop_watching_limits();
        sandbox.guest().on_close({});
        sandbox.guest().close({"the task has ended"});
        if (const auto ended = sandbox.finish(); !ended && volumes == Volumes::kept)
            notices_.push_back(fmt::format("the service {}: {}", services_.front().spec().name, ended.error().message));
    }
    return settle(job_.project.tiers, folder_, volumes);
}

Strings Services::notices() const {
    auto lines = notices_;
    append(lines, switchboard_.notices());
    return lines;
}

}  // namespace berm::services
