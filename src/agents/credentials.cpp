#include "agents/login_store.hpp"
#include "agents/outfit.hpp"
#include "base/process.hpp"
#include "rules/address.hpp"

namespace berm::agents {
namespace {

// From --env or an env file, or else the host's.
std::string setting_of(const Outfit& outfit, const std::string& name) {
    return name.empty() ? "" : std::string(trim(outfit.variable(name).value_or(environment_variable(name))));
}

void note_placeholder(Outfit& outfit, const std::string& placeholder) {
    outfit.blanks["key"] = placeholder;
    outfit.blanks["key_end"] = placeholder.substr(placeholder.size() - std::min<std::size_t>(placeholder.size(), 20));
}

Result<Secret> secret_for(const KeySource& source, const std::string& value, const std::string& base) {
    if (value.size() < 8 || inert(value) != value)
        return fail("{} is too short for a key, or has control characters. Export the whole key, or unset it",
                    source.variable);
    if (base.empty()) {
        auto host = TRY(HostPattern::parse(source.host));
        if (host.ports.empty()) host.ports = {https_port};
        return Secret{.name = source.variable, .host = host, .value = value, .paths = source.paths};
    }
    const auto url = Url::parse(base);
    if (!url || !url->secure || !url->credentials.empty()) {
        return fail(
            "{} is not a plain https address, and a key goes only over TLS. For a server on this machine, use "
            "--local-model and --model-url; otherwise mend or unset it",
            source.base);
    }
    Secret secret{.name = source.variable, .host = {url->endpoint.host, {url->endpoint.port}}, .value = value};
    if (url->endpoint.host == source.host) secret.paths = source.paths;
    return secret;
}

Result<> use_key(Outfit& outfit, const KeySource& source, const std::string& value) {
    const auto base = setting_of(outfit, source.base);
    outfit.blanks["base"] = base.empty() ? source.usual_base : base;
    const auto& secrets = outfit.plan.gateway.secrets;
    const bool is_users_own_secret = std::ranges::find(secrets, source.variable, &Secret::name) != secrets.end();
    // With --env for both, the user has pointed the agent at a server of their own.
    const bool is_users_own_server =
        outfit.variable(source.variable) && outfit.variable(source.base) && !base.starts_with("https:");
    if (is_users_own_secret || is_users_own_server) {
        note_placeholder(outfit, value);
    } else {
        auto secret = TRY(secret_for(source, value, base));
        outfit.opened.push_back(fmt::format("the key {}@{}", source.variable, secret.host.host));
        const auto address = IpAddress::parse(secret.host.host);
        if (address && !address->is_loopback()) outfit.plan.local_addresses.push_back(address->str());
        note_placeholder(outfit, outfit.add_secret(std::move(secret)));
        outfit.set_variable(source.variable, outfit.blanks["key"]);
    }
    if (!base.empty()) outfit.set_variable(source.base, base);
    return outfit.add(source.additions);
}

Result<> use_login(Outfit& outfit, const LoginRecipe& recipe, const protocol::Login& login) {
    const auto& name = outfit.agent.name;
    const auto token_url = Url::parse(recipe.token_url);
    if (!token_url || !token_url->secure) return fail("the preset of {} needs an https token_url", name);
    const HostPattern host{TRY(normal_host(recipe.host)), {https_port}};
    note_placeholder(outfit, outfit.add_secret({.name = "the login",
                                                .host = host,
                                                .paths = recipe.paths,
                                                .renewal = {name, *token_url, recipe.client_id}}));
    outfit.plan.login_file = login_path(outfit.host, name);
    outfit.opened.push_back(fmt::format("the login at {}", host.host));
    for (const auto& [field, pointer] : recipe.kept)
        outfit.blanks[field] = login.kept.contains(field) ? login.kept.at(field) : "";
    return outfit.add(recipe.additions);
}

}  // namespace

void drop_other_keys(Outfit& outfit, std::string_view used) {
    const auto& secrets = outfit.plan.gateway.secrets;
    for (const auto& source : outfit.agent.keys) {
        const auto& name = source.variable;
        if (name == used || !outfit.variable(name) || std::ranges::find(secrets, name, &Secret::name) != secrets.end())
            continue;
        outfit.unset_variable(name);
        outfit.notices.push_back(fmt::format(
            "{0} was left out, since the agent does not use it. `--secret {0}@{1}` gives the task a placeholder", name,
            source.host));
    }
}

Result<> bring_credentials(Outfit& outfit) {
    const auto& agent = outfit.agent;
    // A key that was given to berm comes before one that happens to be in the environment.
    for (const bool must_be_given : {true, false}) {
        for (const auto& source : agent.keys) {
            const auto value = setting_of(outfit, source.variable);
            if (value.empty() || (must_be_given && !outfit.variable(source.variable))) continue;
            drop_other_keys(outfit, source.variable);
            return use_key(outfit, source, value);
        }
    }
    if (const auto login = agent.login ? TRY(stored_login(outfit.host, agent.name)) : std::nullopt)
        return use_login(outfit, *agent.login, *login);
    if (agent.keys.empty() && !agent.login) return {};
    // The user may have set another provider up.
    for (const auto& secret : outfit.plan.gateway.secrets) {
        if (!secret.name.ends_with("_API_KEY") && secret.name.find("BEDROCK") == std::string::npos) continue;
        outfit.notices.push_back(
            fmt::format("{} has none of its usual keys, so it must reach a model with {}", agent.title, secret.name));
        return {};
    }
    const auto remedies = ways_to_a_model(agent);
    if (agent.login)
        return Failure(Error{fmt::format("{} has no key or login. {}", agent.title, remedies), needs_login});
    return fail("{} has no key. {}. There is no `berm login` for it: {}", agent.title, remedies, agent.no_login);
}

}  // namespace berm::agents
