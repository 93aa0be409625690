#include "config/network_options.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/process.hpp"
#include "config/env_file.hpp"
#include "config/mirrors.hpp"
#include "config/presets.hpp"
#include "rules/address.hpp"

namespace berm {
namespace {

constexpr std::size_t shortest_secret = 8;

std::string preset_name(std::string_view word) {
    return word.starts_with('@') ? lower_case(cut(word.substr(1), ':').first) : "";
}

Result<HostRule> host_rule(std::string_view word, Permit permit) {
    HostRule rule{TRY(HostPattern::parse(word)), permit};
    if (rule.pattern.ports.empty() && permit != Permit::revoked) rule.pattern.ports = {http_port, https_port};
    return rule;
}

// The gateway would refuse these at the first connection.
Result<> refuse_private(const NetworkRules& network, const HostRule& rule) {
    const auto& host = rule.pattern.host;
    const auto address = IpAddress::parse(host);
    const Endpoint endpoint{host, rule.pattern.ports.front()};
    if ((address ? address->is_public() : host != "localhost") ||
        network.decide(endpoint).value_or(Grant{}).private_addresses)
        return {};
    return fail("{} is a private address. Use --allow-private {}, or --host-port for this machine's own", host,
                endpoint);
}

Result<Secret> secret_of(std::string_view word) {
    const auto [name, host] = cut(word, '@');
    // The word itself is not shown, in case it is the key.
    if (!is_variable_name(name) || host.empty())
        return fail("give NAME@HOST. The value comes from the host's variable NAME, never from the command line");
    Secret secret{std::string(name), TRY(HostPattern::parse(host))};
    secret.value = trim(environment_variable(secret.name));
    if (secret.value.empty())
        return fail("the variable before the '@' is not set on the host ({}). Export it first",
                    name.size() > 32 ? "..." : name);
    if (secret.value.size() < shortest_secret || inert(secret.value) != secret.value) {
        return fail(
            "{} is shorter than {} characters or has control characters, so it cannot be sent and taken out of "
            "replies. Use --env",
            name, shortest_secret);
    }
    return secret;
}

Result<> plan_secrets(const Options& options, GatewayPlan& gateway) {
    for (const auto& word : options.all("secret")) {
        auto secret = secret_of(word);
        if (!secret) return fail("--secret: {}", secret.error().message);
        const auto same = std::ranges::find(gateway.secrets, secret->name, &Secret::name);
        secret->placeholder = same != gateway.secrets.end() ? same->placeholder : "berm-placeholder-" + random_hex(16);
        // It opens its host, unless another option has said how far.
        const Endpoint endpoint{secret->host.host,
                                secret->host.ports.empty() ? https_port : secret->host.ports.front()};
        const auto is_covered = [&](const HostRule& rule) {
            return rule.pattern.matches(endpoint) ||
                   (secret->host.matches_host(rule.pattern.host) && secret->host.ports.empty());
        };
        if (std::ranges::none_of(gateway.rules.rules, is_covered))
            gateway.rules.rules.push_back({{endpoint.host, {endpoint.port}}, Permit::everything});
        gateway.secrets.push_back(std::move(*secret));
    }
    return {};
}

Result<LocalModel> plan_model(const Options& options) {
    const auto name = options.last("local-model");

    if (!name) return LocalModel{};
    if (name->empty()) return fail("--local-model needs a model's name");
    return LocalModel{*name, TRY(model_server_of(options))};
}

std::string first_set(std::initializer_list<const char*> variables) {
    for (const char* variable : variables) {
        if (auto value = environment_variable(variable); !value.empty()) return value;
    }
    return {};
}

Result<Url> proxy_of(const std::string& text) {
    if (text.empty()) return Url{};
    auto url = Url::parse(text.find("://") == std::string::npos ? "http://" + text : text);
    if (url && !url->secure) return url;
    return fail(
        "the host's proxy variables (HTTPS_PROXY, HTTP_PROXY, ALL_PROXY) name a proxy that berm cannot use. It takes "
        "http://HOST:PORT");
}

}  // namespace

Result<Url> model_server_of(const Options& options) {
    auto server = Url::parse(options.last("model-url").value_or("http://127.0.0.1:11434"));
    if (!server) return fail("--model-url: {}", server.error().message);
    if (server->path.ends_with('/')) server->path.pop_back();
    if (server->path.ends_with("/v1")) server->path.resize(server->path.size() - 3);
    return server;
}

Result<HostNetwork> find_host_network() {
    HostNetwork host;
    host.https_proxy = TRY(proxy_of(first_set({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})));
    host.http_proxy = TRY(proxy_of(first_set({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"})));
    auto exempt = first_set({"no_proxy", "NO_PROXY"});
    std::ranges::replace(exempt, ' ', ',');
    for (const auto entry : split(exempt, ',')) host.no_proxy.emplace_back(entry);
    return host;
}

Result<std::vector<HostRule>> rules_for(std::string_view word, Permit permit, const Path& home, const Path& project) {
    if (!word.starts_with('@')) return std::vector{TRY(host_rule(word, permit))};
    const auto name = preset_name(word);
    const auto preset = TRY(find_registry_preset(name));
    const auto mode = cut(word, ':').second;
    if (permit == Permit::private_addresses || (!mode.empty() && (mode != "write" || permit == Permit::download))) {
        return fail("a preset is for downloads, as `--allow @{0}`, or for uploads too, as `--allow @{0}:write`", name);
    }
    if (permit == Permit::everything && mode.empty()) permit = Permit::download;
    std::vector<HostRule> rules;
    for (const auto& host : preset.hosts) {
        rules.push_back(TRY(host_rule(host, permit)));
        rules.back().reading_posts = preset.posts;
    }
    const auto mirrors = TRY(find_mirrors(name, home, project));
    for (const auto& mirror : mirrors.urls) {
        const HostPattern pattern{mirror.endpoint.host, {mirror.endpoint.port}};
        // The user chose it, and a mirror is usually on a private network.
        if (permit != Permit::revoked) rules.push_back({pattern, Permit::private_addresses});
        rules.push_back({pattern, permit, preset.posts});
    }
    return rules;
}

Result<Strings> plan_network(const Options& options, Plan& plan) {
    auto& gateway = plan.gateway;
    Strings variables;
    std::set<std::string> presets;
    // A stranger's code gets no login, and names no registry.
    const bool is_untrusted = options.is_on("untrusted");
    const auto project = is_untrusted ? Path() : plan.project;
    for (const auto& [option, permit] : {std::pair{"allow-private", Permit::private_addresses},
                                         {"allow-read", Permit::download},
                                         {"allow", Permit::everything}}) {
        for (const auto& word : options.all(option)) {
            const auto rules = rules_for(word, permit, plan.home, project);
            if (!rules) return fail("--{}: {}", option, rules.error().message);
            append(gateway.rules.rules, *rules);
            presets.insert(preset_name(word));
        }
    }
    for (const auto& preset : presets) {
        const auto mirrors = TRY(find_mirrors(preset, plan.home, project));
        append(variables, mirrors.environment);
        append(plan.system_files, mirrors.files);
        append(plan.home_files, mirrors.home_files);
        if (!is_untrusted) append(gateway.logins, mirrors.logins);
    }
    TRY(plan_secrets(options, gateway));
    for (const auto& rule : gateway.rules.rules) {
        TRY(refuse_private(gateway.rules, rule));
        const auto address = IpAddress::parse(rule.pattern.host);
        if (address && !address->is_loopback() && !contains(plan.local_addresses, address->str()))
            plan.local_addresses.push_back(address->str());
    }
    gateway.opens_tls = gateway.rules.has_download_only() || !gateway.secrets.empty() || !gateway.logins.empty();
    gateway.model = TRY(plan_model(options));

    for (const auto& text : options.all("host-port")) {
        const auto port = parse_port(text);
        if (!port) return fail("--host-port: {}", port.error().message);
        if (!gateway.model.name.empty() && *port == gateway.model.inside().port) {
            return fail(
                "--host-port {} would open all of the model server, which --local-model filters. Give one of them",
                text);
        }
        if (!contains(plan.host_ports, *port)) plan.host_ports.push_back(*port);
    }
    for (const auto& text : options.all("publish")) {
        const auto port = PublishedPort::parse(text);
        if (!port) return fail("--publish: {}", port.error().message);
        std::erase_if(plan.published, [&](const PublishedPort& earlier) { return earlier.outer == port->outer; });
        plan.published.push_back(*port);
    }
    return variables;
}

}  // namespace berm
