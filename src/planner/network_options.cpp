#include "planner/network_options.hpp"

#include <set>

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "base/process.hpp"
#include "boundary/network_policy.hpp"
#include "planner/mirrors.hpp"
#include "settings/lent.hpp"
#include "settings/registry_presets.hpp"

namespace berm {
namespace {

constexpr std::size_t shortest_secret = 8;

// The gateway would refuse a private address at the first connection.
Result<> refuse_private(const NetworkRules& network, const HostRule& rule) {
    const auto& host = rule.pattern.host;
    const auto address = IpAddress::parse(host);
    const Endpoint endpoint{host, rule.pattern.ports.front()};
    if ((address ? address->is_public() : host != "localhost") ||
        decide(network, endpoint).value_or(Grant{}).private_addresses)
        return {};
    return fail("{} is a private address. Use --allow-private {}, or --host-port for this machine's own", host,
                endpoint);
}

Result<Secret> secret_of(const Settings& settings, std::string_view word) {
    const auto [name, host] = cut(word, '@');
    Secret secret{std::string(name), TRY(HostPattern::parse(host))};
    secret.value = trim(TRY(named_variable(settings.loan.value_or(""), secret.name)).value_or(""));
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

Result<> plan_secrets(const Settings& settings, GatewayPlan& gateway) {
    for (const auto& word : settings.secrets) {
        auto secret = secret_of(settings, word);
        if (!secret) return fail("--secret: {}", secret.error().message);
        const auto same = std::ranges::find(gateway.secrets, secret->name, &Secret::name);
        secret->placeholder = same != gateway.secrets.end() ? same->placeholder : "berm-placeholder-" + random_hex(16);
        // A secret opens its host, unless another option has said how far.
        const Endpoint endpoint{secret->host.host,
                                secret->host.ports.empty() ? https_port : secret->host.ports.front()};
        const auto is_covered = [&](const HostRule& rule) {
            return !rule.is_redirect && (rule.pattern.matches(endpoint) ||
                                         (secret->host.matches_host(rule.pattern.host) && secret->host.ports.empty()));
        };
        if (std::ranges::none_of(gateway.rules.without_web().rules, is_covered))
            gateway.rules.rules.push_back({{endpoint.host, {endpoint.port}}, Permit::everything});
        gateway.secrets.push_back(std::move(*secret));
    }
    return {};
}

std::string first_set(std::initializer_list<const char*> variables) {
    for (const char* variable : variables) {
        if (auto value = environment_variable(variable); !value.empty()) return value;
    }
    return {};
}

Result<Url> proxy_of(const std::string& text) {
    if (text.empty()) return Url{};
    auto url = Url::parse(!mentions(text, "://") ? "http://" + text : text);
    if (url && !url->secure) return url;
    return fail(
        "the host's proxy variables (HTTPS_PROXY, HTTP_PROXY, ALL_PROXY) name a proxy that berm cannot use. It takes "
        "http://HOST:PORT");
}

}  // namespace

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
    auto rules = TRY(rules_without_mirrors(word, permit));
    if (!word.starts_with('@') || rules.empty()) return rules;
    const auto like = rules.front();
    const auto mirrors = TRY(find_mirrors(preset_name(word), home, project));
    for (const auto& mirror : mirrors.urls) {
        const HostPattern pattern{mirror.endpoint.host, {mirror.endpoint.port}};
        // The user chose the mirror, and a mirror is usually on a private network.
        if (permit != Permit::revoked) rules.push_back({pattern, Permit::private_addresses});
        rules.push_back({pattern, like.permit, like.reading_posts});
    }
    return rules;
}

Result<LocalModel> local_model_of(const Settings& settings) {
    LocalModel model{settings.local_model.value_or(""), settings.model_url};
    if (!settings.model_key) return model;
    model.key = trim(TRY(named_variable(settings.loan.value_or(""), *settings.model_key)).value_or(""));
    // A user may have typed the key itself, so the error does not repeat the word.
    if (model.key.empty() || inert(model.key) != model.key)
        return fail("--model-key takes the name of a variable, and that one holds no key on the host. Export it first");
    return model;
}

void ask_about_hosts_by_default(Settings& settings) {
    // What a stranger's code tries to reach is evidence, and a question would invite a yes to it.
    if (!settings.written.has(setting::unlisted_hosts) && !settings.untrusted) settings.unlisted_hosts = Answer::ask;
}

Result<Strings> plan_network(const Settings& settings, Plan& plan) {
    auto& gateway = plan.gateway;
    Strings variables;
    std::set<std::string> presets;
    // A stranger's code gets no login, and names no registry.
    const bool is_untrusted = settings.untrusted;
    const auto project = is_untrusted ? Path() : plan.project;
    for (const auto& [option, words, permit] :
         {std::tuple{setting::allow_private.name, &settings.allow_private, Permit::private_addresses},
          {setting::allow_read.name, &settings.allow_read, Permit::download},
          {setting::allow.name, &settings.allow, Permit::everything}}) {
        for (const auto& word : *words) {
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
    TRY(plan_secrets(settings, gateway));
    for (const auto& rule : gateway.rules.rules) {
        TRY(refuse_private(gateway.rules, rule));
        const auto address = IpAddress::parse(rule.pattern.host);
        if (address && !address->is_loopback() && !contains(plan.local_addresses, address->str()))
            plan.local_addresses.push_back(address->str());
    }
    gateway.opens_tls = has_filter(gateway.rules) || !gateway.secrets.empty() || !gateway.logins.empty();
    if (settings.local_model) gateway.model = TRY(local_model_of(settings));
    for (const auto port : settings.host_ports) {
        if (settings.local_model && port == gateway.model.inside().port)
            return fail(
                "--host-port {} would open all of the model server, which --local-model filters. Give one of them",
                static_cast<unsigned>(port));
        if (!contains(plan.host_ports, port)) plan.host_ports.push_back(port);
    }
    for (const auto& port : settings.publish) {
        std::erase_if(plan.published, [&](const PublishedPort& earlier) { return earlier.outer == port.outer; });
        plan.published.push_back(port);
    }
    return variables;
}

}  // namespace berm
