#include "task/supervisor/task_network.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "boundary/network_policy.hpp"
#include "images/registry.hpp"
#include "planner/network_options.hpp"
#include "protocol/connection_socket.hpp"
#include "remote/port_sockets.hpp"
#include "settings/registry_presets.hpp"

namespace berm {

using namespace protocol;

TaskNetwork::TaskNetwork(Loop& loop, Task& task, const Plan& plan, Gateway& gateway, Approvals& approvals,
                         LocalPorts& ports, std::function<void(const std::string&)> tell_user)
    : loop_(loop),
      task_(task),
      plan_(plan),
      gateway_(gateway),
      ports_(ports),
      rules_(plan.gateway.rules),
      tell_user_(std::move(tell_user)),
      decisions_(task.folder, task.name(), EventKind::network),
      renewal_(loop, plan.gateway.cloud, [this](const auto& credentials) { hand_over(credentials); }),
      git_(loop, plan, task.name(), rules_, decisions_),
      published_(loop),
      questions_(plan.asking, rules_, approvals, decisions_, [this](const std::string& name, Duration time) {
          return change(
              {.permit = Permit::everything, .word = name, .milliseconds = static_cast<std::uint64_t>(time.count())});
      }) {}

Result<> TaskNetwork::prepare() {
    decisions_.expect_refusals(plan_.asking.unasked);
    if (const auto& agent = task_.record.agent) decisions_.advise_on_routes(agent->name, plan_.gateway.secrets);

    for (const auto& port : plan_.published) TRY(publish(port));
    for (const auto& port : plan_.forwarded) {
        if (!publish(port))
            task_.record.notices.push_back(fmt::format("port {} is not forwarded, since it is in use on the host",
                                                       static_cast<unsigned>(port.outer)));
    }
    if (!plan_.engine_socket.empty()) TRY(start_container_filter());
    if (gateway_.is_launched()) {
        serve_gateway();
    } else {
        gateway_watch_ = loop_.watch(gateway_.arrivals().get(), POLLIN, [this] { start_gateway(); });
    }
    return {};
}

void TaskNetwork::start_gateway() {
    if (gateway_.is_launched() || gateway_lost_) return;
    gateway_watch_.reset();
    const auto launched = gateway_.launch(plan_, rules_);
    const auto ready = launched ? gateway_.await_ready() : Failure(launched.error());
    ready ? serve_gateway() : lose_gateway(ready.error().message);
}

void TaskNetwork::serve_gateway() {
    gateway_.link().serve(loop_, [this](FromGateway& message) -> Result<> {
        if (std::holds_alternative<RenewCredentials>(message)) {
            renewal_.begin();
            return {};
        }
        const auto* decided = std::get_if<Decided>(&message);
        if (decided == nullptr) return unexpected(message);
        decisions_.note(*decided);
        note_web_use(*decided);
        if (decided->reason.starts_with(credentials_rejected))
            tell_of_credentials(fmt::format("{}: {}", decided->subject, decided->reason).substr(0, 300));
        // The ports are unpublished once the task has ended, and a question would then come too late.
        if (const std::string host(host_in(decided->subject));
            !decided->allowed && guest_ != nullptr && published_ && questions_.is_only_for_redirects(host))
            questions_.ask(*guest_, host);
        record(decided->request);
        return {};
    });
    gateway_.link().on_close([this](const Error& error) { lose_gateway(error.message); });
}

// What the cloud's program said may name the account, so only the user reads it.
void TaskNetwork::hand_over(const Result<CloudCredentials>& credentials) {
    gateway_.link().send(NewCredentials{credentials.value_or(CloudCredentials{})});
    if (!credentials) tell_of_credentials(credentials.error().message);
}

void TaskNetwork::tell_of_credentials(const std::string& problem) {
    if (std::exchange(credentials_problem_, problem) == problem) return;
    decisions_.add_notice(problem);
    tell_user_(problem);
}

void TaskNetwork::note_web_use(const Decided& decided) {
    if (!decided.allowed || !decided.reason.empty() || read_on_web_.size() >= most_names) return;
    const auto host = normal_host(host_in(decided.subject));
    if (host && decide(rules_, {*host, https_port}).value_or(Grant{}).by_web && !contains(read_on_web_, *host))
        read_on_web_.push_back(*host);
}

std::optional<std::string> TaskNetwork::risk_of_web() const {
    const auto is_web = [](const std::string& word) { return preset_name(word) == "web"; };
    if (std::ranges::none_of(plan_.gateway.rules.rules, &HostRule::is_web) &&
        std::ranges::none_of(task_.record.allowed_later, is_web))
        return std::nullopt;
    return fmt::format(
        "@web let the task read any public host. A page can give it orders, and whatever it can read can leave in the "
        "address of a request. It read from {}",
        read_on_web_.empty() ? "none" : some_of(read_on_web_));
}

std::string TaskNetwork::obstacle_to_push(const std::vector<Endpoint>& destinations) const {
    const auto is_on_web_port = [](const Endpoint& one) { return one.port == http_port || one.port == https_port; };
    const auto takes_pushes = [&](const Endpoint& one) {
        if (git_.has_grant_at(one, true)) return true;
        const auto grant = decide(rules_, one);
        // A host that was approved in an earlier sandbox opens at its first look-up.
        return grant && !questions_.is_only_for_redirects(one.host)
                   ? !grant->is_download_only()
                   : plan_.asking.about_hosts && is_on_web_port(one) &&
                         contains(task_.record.approved, scope_of_host(one.host));
    };
    if (destinations.empty() || std::ranges::any_of(destinations, takes_pushes)) return {};
    const auto& first = destinations.front();
    if (normal_host(first.host).value_or("?") != first.host) return {};
    const auto word = is_on_web_port(first) ? first.host : first.str();
    const bool fetches = git_.has_grant_at(first, false);
    auto obstacle = word + (decide(rules_, first) ? " is open for downloads only" : " is not an allowed host");
    // Nobody should be told how to open the way for a thief, and no option opens it for setup or a clean room.
    if (!plan_.decoys.empty() || !plan_.asking.about_ports) return obstacle;
    if (fetches || first.port == usual_ssh_port) {
        const auto server = word_for({.host = first.host, .port = first.port});
        return fmt::format(
            "{0}. The user can open it with `--allow-git-push {1}/OWNER/NAME`, or while the task runs with `berm allow "
            "{2} --git-push {1}/OWNER/NAME`",
            fetches ? server + " is open to git for fetching only" : obstacle, server, task_.name());
    }
    return fmt::format("{0}. The user can open it with `--allow {1}`, or while the task runs with `berm allow {2} {1}`",
                       obstacle, word, task_.name());
}

void TaskNetwork::record(const std::string& request) {
    constexpr Bytes largest_recording{RequestReplay::largest_recording};
    if (requests_made_.size() + request.size() <= largest_recording.count) {
        requests_made_ += request;
    } else {
        decisions_.add_notice(fmt::format("its requests are over {}, so the rest cannot be replayed for a task's files",
                                          largest_recording));
    }
}

Result<> TaskNetwork::start_container_filter() {
    containers_ = TRY(ContainerFilter::start(plan_));
    containers_->link().serve(loop_, [this](FromFilter& message) -> Result<> {
        if (const auto* decided = std::get_if<Decided>(&message)) decisions_.note(*decided);
        if (const auto* port = std::get_if<ContainerPort>(&message)) guest_->send(*port);
        if (const auto* asked = std::get_if<protocol::ImageLogin>(&message)) {
            const auto logins = images::logins_for(asked->registry, "", plan_.home);
            if (!logins) tell_of_credentials(logins.error().message);
            containers_->link().send(protocol::ImageLogin{asked->registry, logins.value_or("")});
        }
        return {};
    });
    // A build's connections count as the task's own.
    builds_watch_ = loop_.watch(containers_->connection_socket().get(), POLLIN, [this] {
        const auto arrival = take_connection_from(containers_->connection_socket());
        if (!arrival && arrival.error().code == EPIPE) builds_watch_->events = 0;
        if (!arrival) return;
        start_gateway();
        if (wait_for(gateway_.socket().get(), POLLOUT, 1000))
            best_effort(pass_connection(gateway_.socket(), arrival->connection, arrival->destination));
    });
    containers_->link().on_close([this](const Error& /*error*/) {
        decisions_.add_notice("the filter for containers ended early, and the task could not reach them from then on");
    });
    task_.record.notices.push_back(
        fmt::format("--docker: the task can run any image of the engine at {}, as root {}, with no network beyond its "
                    "own containers",
                    plan_.engine_socket,
                    engine::shares_host_kernel(plan_.runtime) ? "on the host's kernel" : "under " + plan_.runtime));
    return {};
}

void TaskNetwork::lose_gateway(const std::string& reason) {
    gateway_lost_ = true;
    gateway_watch_.reset();
    gateway_.end();
    const auto notice = fmt::format(
        "the gateway has ended ({}), so the task has no network from here on. `berm resume` starts a new one", reason);
    decisions_.note_change(notice, Decision::deny);
    decisions_.add_notice(notice);
    tell_user_(notice);
}

void TaskNetwork::connect_to(Sandbox& sandbox) {
    guest_ = &sandbox.guest();
    questions_.note_start();
    streams_.emplace(loop_, *guest_);
    connections_.emplace(loop_, *guest_, *streams_, Connections::Side::host);
    open_fixed_routes(rules_.rules);
    if (const auto& model = plan_.gateway.model; !model.name.empty())
        guest_->send(Route{model.inside().host, {model.inside().port}});
}

// Programs reach localhost and plain addresses without a look-up.
void TaskNetwork::open_fixed_routes(const std::vector<HostRule>& rules) {
    for (const auto& rule : rules) {
        const auto& host = rule.pattern.host;
        if (host == "localhost" || IpAddress::parse(host)) guest_->send(Route{host, rule.pattern.ports});
    }
}

Result<bool> TaskNetwork::handle(FromGuest& message) {
    if (const auto* lookup = std::get_if<Lookup>(&message)) {
        answer(*lookup);
    } else if (const auto* request = std::get_if<Connect>(&message)) {
        TRY(take_connection(*request));
    } else if (const auto* port = std::get_if<ContainerPort>(&message); port != nullptr && containers_) {
        containers_->link().send(*port);
    } else if (const auto* inside = std::get_if<PortsInside>(&message)) {
        ports_.take(*inside);
    } else if (const auto* clash = std::get_if<Clash>(&message)) {
        if (clash->out_of_names) {
            decisions_.note(
                {clash->destination.host, false, fmt::format("a sandbox can reach only {} names", most_names)});
        } else if (decide(rules_, clash->destination)) {
            decisions_.add_notice(fmt::format("{} could not be reached, since the task has its own server on that port",
                                              clash->destination.str().substr(0, 300)));
        }
    } else {
        return connections_->handle(message);
    }
    return true;
}

void TaskNetwork::answer(const Lookup& lookup) {
    const auto name = lookup.name.substr(0, 253);
    const bool is_name = normal_host(name).value_or("?") == name && !IpAddress::parse(name);
    const bool was_approved = contains(task_.record.approved, scope_of_host(name));
    if (was_approved && questions_.is_only_for_redirects(name) && questions_.ask(*guest_, name)) return;
    auto ports = is_name && !gateway_lost_ ? open_ports(rules_, name) : std::vector<Port>{};
    if (!ports.empty()) {
        for (const auto port : commonly_tried_ports) {
            if (!contains(ports, port)) ports.push_back(port);
        }
    } else if (is_name && !gateway_lost_ && !name.ends_with(".arpa")) {
        if (questions_.ask(*guest_, name)) return;
        decisions_.note({name, false, "it is not an allowed host", "--allow " + narrowest_rule_for(name)});
    }
    guest_->send(Route{name, ports});
}

Result<> TaskNetwork::take_connection(const Connect& request) {
    const auto& destination = request.destination;
    if (request.stream < first_connection) return fail("the guest opened a connection on a command's stream");
    if (destination.host == "localhost" && contains(plan_.host_ports, destination.port)) {
        decisions_.note({destination.str(), true});
        return connections_->dial_loopback_port(request.stream, destination.port);
    }
    if (destination.host == git_ssh_channel) {
        auto call = git_.open();
        if (call) return connections_->join(request.stream, std::move(*call));
        connections_->turn_down(request.stream);
        return {};
    }
    if (containers_ && (destination.host == engine_api_host || destination.host == container_ports_host))
        return pass_on(request, containers_->connection_socket());
    // Only a guest that lacks the gateway socket gets here. The gateway starts first, or a burst would fill that socket
    // with nobody there to read it.
    start_gateway();
    return pass_on(request, gateway_.socket());
}

Result<> TaskNetwork::pass_on(const Connect& request, const Fd& socket) {
    auto ends = make_loopback_pair();
    if (!ends || !wait_for(socket.get(), POLLOUT, 1000) ||
        !pass_connection(socket, ends->second, request.destination)) {
        connections_->turn_down(request.stream);
        return {};
    }
    return connections_->join(request.stream, std::move(ends->first));
}

Result<> TaskNetwork::listen_for(PublishedPort port) {
    const auto take = [this, port](Fd connection) {
        // A browser may come while the sandbox is still starting.
        if (connections_) connections_->offer(std::move(connection), {"localhost", port.inner});
    };
    if (!ports_.is_laptops()) return published_->add_on_loopback(port.outer, take);
    published_->add(TRY(remote::listen_for_laptop(task_.folder.path(), port)), take);
    port_sockets_.push_back(remote::port_socket(task_.folder.path(), port));
    return {};
}

Result<> TaskNetwork::publish(PublishedPort port) {
    const auto listening = listen_for(port);
    if (!listening)
        return fail("{}. Choose another port of the host, as in 8081:{}", listening.error().message,
                    static_cast<unsigned>(port.inner));
    decisions_.note_change(fmt::format("published port {} as 127.0.0.1:{}", static_cast<unsigned>(port.inner),
                                       static_cast<unsigned>(port.outer)),
                           Decision::allow);
    ports_.note_published(port);
    return {};
}

Result<std::string> TaskNetwork::settle_offer(PublishedPort port, Choice choice) {
    if (choice == Choice::no) return "not published";
    auto report = change({.action = ChangeNetwork::Action::publish, .word = ServedPort{port.inner, port.outer}.word()});
    if (!report && !ports_.offer_elsewhere(port)) tell_user_(report.error().message);
    return report;
}

Result<std::string> TaskNetwork::change(const ChangeNetwork& request) {
    if (request.action == ChangeNetwork::Action::publish) {
        const auto port = TRY(PublishedPort::parse(request.word));
        TRY(publish(port));
        return fmt::format("port {} of {} is at 127.0.0.1:{}{}", static_cast<unsigned>(port.inner), task_.name(),
                           static_cast<unsigned>(port.outer),
                           ports_.is_laptops() ? " of the laptop that started it" : "");
    }
    if (request.action == ChangeNetwork::Action::git) {
        const GitUse grant{TRY(parse_git_place(request.word)), request.permit == Permit::everything};
        auto report = TRY(git_.allow(grant, Duration(request.milliseconds)));
        note_allowed_later((grant.pushes ? "git pushes to " : "git fetches from ") + word_for(grant.place));
        return report;
    }
    if (request.permit == Permit::revoked) return revoke(request.word);
    auto report = TRY(allow(request));
    for (const auto& name : questions_.drop_allowed()) answer(Lookup{name});
    note_allowed_later(request.word);
    return report;
}

// The summary and `show` must not report less than was open.
void TaskNetwork::note_allowed_later(const std::string& words) {
    if (contains(task_.record.allowed_later, words)) return;
    task_.record.allowed_later.push_back(words);
    best_effort(task_.save());
}

Result<std::string> TaskNetwork::allow(const ChangeNetwork& request) {
    if (gateway_lost_)
        return fail("the task's gateway has ended. Stop the task, and `berm resume {}` it", task_.name());
    NetworkRules added{TRY(rules_for(request.word, request.permit, plan_.home))};
    TRY(find_host_network());
    const auto restart = [&](std::string_view why) {
        return fail("{}. Stop it, and give the option to `berm resume {}`", why, task_.name());
    };
    if (has_filter(added) && !plan_.gateway.opens_tls) {
        return restart(
            "a download-only host, or a rule by method or path, needs a certificate authority, which a task gets only "
            "if it starts with "
            "--allow-read, a preset or --secret");
    }
    for (auto& rule : added.rules) {
        const auto address = IpAddress::parse(rule.pattern.host);
        if (address && !address->is_loopback() && !contains(plan_.local_addresses, address->str()))
            return restart("an address can be opened only when a sandbox starts");
        rule.lease = static_cast<std::uint32_t>(leases_.size() + 1);
    }
    append(rules_.rules, added.rules);
    open_fixed_routes(added.rules);

    const Duration duration(request.milliseconds);
    const auto expire = [this, lease = leases_.size() + 1, word = request.word] {
        std::erase_if(rules_.rules, [&](const HostRule& rule) { return rule.lease == lease; });
        announce_rules(word + " was allowed for a time, which has run out", Decision::deny);
    };
    leases_.push_back(duration.count() == 0 ? nullptr : loop_.after(duration, expire));
    const auto may_send = [](const HostRule& rule) { return rule.permit == Permit::everything; };
    const bool is_for_downloads = has_filter(added) && std::ranges::none_of(added.rules, may_send);
    auto report = fmt::format("allowed {}{}{}", request.word, is_for_downloads ? " for downloads" : "",
                              duration.count() == 0 ? "" : " for " + describe(duration));
    announce_rules(report, Decision::allow);
    return report;
}

Result<std::string> TaskNetwork::revoke(const std::string& word) {
    const auto revoked = TRY(rules_for(word, Permit::revoked, plan_.home));
    auto after = rules_;
    append(after.rules, revoked);
    // A pattern stands for a host here: "*.a.test" matches itself, and only `@web` matches "*.*".
    const auto is_affected = [&](const HostRule& rule) {
        return std::ranges::any_of(after.rules, [&](const HostRule& other) {
            return std::ranges::any_of(rule.pattern.ports, [&](Port port) {
                const Endpoint some{other.is_web() ? "*.*" : other.pattern.host, port};
                const auto before = decide(rules_, some);
                const auto left = decide(after, some);
                return before && !(left && left->covers(*before));
            });
        });
    };
    const auto hosts = HostPattern::parse(word);
    const bool had_git_grants = hosts && git_.revoke(*hosts);
    if (!had_git_grants && std::ranges::none_of(rules_.rules, is_affected)) {
        if (!word.starts_with('@') && !revoked.front().requests.is_whole_host())
            return refuse(
                "{} has no rule '{}', or has the whole host open. Revoke a rule as it was allowed, or the host",
                task_.name(), word);
        return refuse("no rule of {} allows {}, so there is nothing to revoke", task_.name(), word);
    }
    rules_ = std::move(after);
    announce_rules("revoked " + word, Decision::deny);
    return fmt::format("revoked {}, and ended its open connections", word);
}

void TaskNetwork::announce_rules(const std::string& subject, Decision decision) {
    if (!gateway_lost_) gateway_.change_rules(rules_);
    if (containers_) containers_->link().send(NewRules{rules_.without_web()});
    decisions_.note_change(subject, decision);
}

Strings TaskNetwork::finish(bool gently, bool with_remedies) {
    published_.reset();
    for (const auto& socket : port_sockets_) unlink(socket.c_str());
    leases_.clear();
    git_.finish();
    const auto patience = gently ? last_words_patience : Duration{};
    if (gently && gateway_.arrivals() && wait_for(gateway_.arrivals().get(), POLLIN, 0)) start_gateway();
    gateway_watch_.reset();
    loop_.turn_while([&] { return connections_->is_delivering(); }, patience);
    if (gateway_.is_launched() && !gateway_lost_) {
        const auto& link = gateway_.link();
        link.on_close({});
        link.send(Stop{SIGTERM});
        loop_.turn_while([&] { return !link.closed(); },
                         patience + (plan_.login_file.empty() ? Duration(100) : renewal_patience));
    }
    for (const auto port : connections_->unanswered()) {
        decisions_.add_notice(fmt::format("the task tried port {} of the host, and nothing was listening there",
                                          static_cast<unsigned>(port)));
    }
    for (const auto port : ports_.missed_on_host()) {
        const auto number = static_cast<unsigned>(port);
        decisions_.note({fmt::format("localhost:{}", number), false,
                         "that server is on the host, and not in the sandbox", fmt::format("--host-port {}", number)});
    }
    gateway_.end();
    connections_.reset();
    streams_.reset();
    // Only now, since an upload that is still open holds its container.
    if (const auto cleared = containers_ ? containers_->finish() : Result<>{}; !cleared)
        decisions_.add_notice(cleared.error().message);
    auto lines = decisions_.notices(!task_.record.throwaway, with_remedies);
    if (auto risk = risk_of_web()) lines.push_back(std::move(*risk));
    return lines;
}

}  // namespace berm
