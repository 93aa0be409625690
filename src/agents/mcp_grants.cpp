#include <set>
#include <span>

#include "agents/agent_setup.hpp"
#include "agents/mcp_servers.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "base/address.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/network_policy.hpp"

namespace berm::agents {
namespace {

std::string as_json(const McpServer::Values& values) {
    boost::json::object fields;
    for (const auto& [name, value] : values) fields[name] = to_json(value);
    return json_line(fields);
}

bool has_secret_option(const Strings& words) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        const auto [name, attached] = cut(words[at], '=');
        const auto value = attached.empty() && at + 1 < words.size() ? std::string_view(words[at + 1]) : attached;
        if (name.starts_with("--") && names_secret(name) && value.size() >= 8 && !value.starts_with('-') &&
            !value.starts_with('/'))
            return true;
    }
    return false;
}

// Only the agent whose settings had them knows what they mean.
Json other_fields_of(AgentSetup& setup, const McpServer& server) {
    auto fields = server.other_fields;
    auto lost = remove_secret_settings(fields);
    if (server.agent != setup.agent.name) {
        for (const auto& field : fields.get_object()) lost.emplace_back(field.key());
        fields.emplace_object();
    }
    if (!lost.empty())
        setup.notices.push_back(
            fmt::format("the MCP server {} runs without its settings {}", server.name, join(lost, ", ")));
    return fields;
}

bool is_in_project(const AgentSetup& setup, const Path& program) {
    const auto& project = setup.plan.project;
    return !program.is_absolute() || project.contains(setup.host.in_box(program.normal())) ||
           project.contains(real_path(program.parent()).value_or("/"));
}

Result<std::string> run_inside(AgentSetup& setup, McpServer server) {
    const auto& plan = setup.plan;
    const auto notice = [&](const std::string& text) {
        setup.notices.push_back(fmt::format("the MCP server {} {}", server.name, text));
    };
    if (holds_secret(join(server.command, " ")) || has_secret_option(server.command))
        return fail(
            "its command line looks as if it holds a secret, which the task could read. Move that to its `env`");
    for (auto& [name, value] : McpServer::Values(server.environment)) {
        const auto secret = std::ranges::find(plan.gateway.secrets, name, &Secret::name);
        if (secret != plan.gateway.secrets.end()) {
            server.environment[name] = secret->placeholder;
        } else if (names_secret(name) || holds_secret(value)) {
            server.environment.erase(name);
            notice(fmt::format("runs without {0}. Export it, and give --secret {0}@HOST", name));
        }
    }
    const Path program = server.command.front();
    const auto found = program.is_absolute() ? program : find_program(program.str(), environment_variable("PATH"));
    std::vector<Path> named(server.command.begin() + 1, server.command.end());
    if (found && is_in_project(setup, *found)) {
        // The repository chooses where its links lead.
        named.push_back(real_path(*found).value_or(""));
    } else if (found && exists(*found)) {
        setup.show_program(*found);
    }
    if (program.is_absolute() && !exists(program)) return fail("its program, {}, does not exist. Install it", program);
    if (!contains(program.str(), '/') && !found)
        return fail("its program, {}, is not on your PATH. Install it", program);
    for (const auto& word : named) {
        const auto shows = [&](const Share& share) { return share.target.contains(word); };
        if (word.is_absolute() && exists(word) && !plan.project.contains(word) && !Path("/usr").contains(word) &&
            std::ranges::none_of(plan.shares, shows))
            notice(fmt::format("names {}, which is not in the sandbox. --copy shows it", word));
    }
    for (const auto& [runner, host, preset] :
         {std::tuple{"npx", "registry.npmjs.org", "@npm"}, {"uvx", "pypi.org", "@pypi"}}) {
        if (program.name() == runner && !decide(plan.gateway.rules, {host, https_port}))
            notice(fmt::format("may need --allow {} to download itself", preset));
    }
    if (server.browses()) {
        setup.network_paths.push_back(server.name);
        notice("is a network path: it brings pages in, and can send the project out, through the hosts that you allow");
    }
    return fill_in(setup.agent.mcp.stdio,
                   {{"command", program.str()},
                    {"args", json_line(to_json(Strings(server.command.begin() + 1, server.command.end())))},
                    {"command_line", json_line(to_json(server.command))},
                    {"env", as_json(server.environment)}});
}

Result<> hold_back_keys(AgentSetup& setup, McpServer& server, const Url& url) {
    for (auto& [name, value] : server.headers) {
        if (!names_secret(name) && !holds_secret(value)) continue;
        const auto [scheme, after] = cut(value, ' ');
        const std::string key(after.empty() ? scheme : trim(after));
        if (!url.secure)
            return fail("its header {} holds a key, and berm sends keys only over TLS. Use its https address", name);
        if (key.size() < 8 || inert(key) != key || lower_case(scheme) == "basic" || !names_secret(name))
            return fail(
                "its header {} is empty, or is not one in which berm can swap a key. Check the variable that it names",
                name);
        const auto placeholder = setup.add_secret(
            {.name = "the key of " + server.name, .host = {url.endpoint.host, {url.endpoint.port}}, .value = key});
        value = after.empty() ? placeholder : fmt::format("{} {}", scheme, placeholder);
    }
    return {};
}

Result<std::string> grant(AgentSetup& setup, McpServer server) {
    auto& plan = setup.plan;
    const auto& form = server.is_sse ? setup.agent.mcp.sse : setup.agent.mcp.http;
    if (form.empty()) return fail("{} cannot use a server of its kind", setup.agent.title);
    const auto url = TRY(Url::parse(server.url));
    if (!url.credentials.empty() || holds_secret(server.url))
        return fail("its address looks as if it holds a secret, which the task could read. Move that to a header");
    TRY(hold_back_keys(setup, server, url));
    const auto& [host, port] = url.endpoint;
    const auto address = IpAddress::parse(host);
    if (!url.secure && (host == "localhost" || host == "127.0.0.1" || host == "::1")) {
        if (!plan.gateway.model.name.empty() && port == plan.gateway.model.inside().port)
            return fail("it is on the model server's port");
        if (!contains(plan.host_ports, port)) plan.host_ports.push_back(port);
    } else {
        // The user chose it, and it may well be on their own network.
        plan.gateway.rules.rules.push_back({{host, {port}}, Permit::private_addresses});
        if (address && !address->is_loopback() && !contains(plan.local_addresses, host))
            plan.local_addresses.push_back(host);
    }
    setup.opened.push_back(fmt::format("the MCP server {} at {}", server.name, url.endpoint));
    setup.network_paths.push_back(server.name);
    setup.notices.push_back(
        fmt::format("the MCP server {} is a network path: it runs outside the sandbox, and {}", server.name,
                    server.browses() ? "can reach any host for the task" : "sees whatever the task sends it"));
    return fill_in(form, {{"url", server.url}, {"headers", as_json(server.headers)}});
}

}  // namespace

Result<> bring_mcp_servers(AgentSetup& setup) {
    const auto& agent = setup.agent;
    const auto wanted = setup.settings.mcp;
    auto servers = mcp_servers_of(agent, setup.host, setup.plan.project);
    Strings left_out;
    for (const auto& server : servers) {
        if (!contains(wanted, server.name)) left_out.push_back(server.name);
    }
    if (!left_out.empty())
        setup.notices.push_back(
            fmt::format("MCP servers left out: {} (--mcp NAME passes one in)", join(left_out, ", ")));
    if (wanted.empty()) return {};
    if (agent.mcp.file.empty())
        return fail("--mcp: berm cannot give {} an MCP server. Leave the option out", agent.title);
    for (const auto& other : TRY(all_agents(setup.host)))
        append(servers, mcp_servers_of(other, setup.host, setup.plan.project));

    for (const auto& name : std::set(wanted.begin(), wanted.end())) {
        const auto server = std::ranges::find(servers, name, &McpServer::name);
        if (server == servers.end()) {
            std::set<std::string> names;
            for (const auto& known : servers) names.insert(known.name);
            return fail(
                "--mcp: no agent's settings of yours have a server '{}'. They have {}. Add it on the host first", name,
                names.empty() ? "none" : join({names.begin(), names.end()}, ", "));
        }
        const auto entry = server->command.empty() ? grant(setup, *server) : run_inside(setup, *server);
        if (!entry) return fail("--mcp {}: {}", name, entry.error().message);
        for (const auto& fields : {json_line(other_fields_of(setup, *server)), *entry})
            TRY(setup.lay_over_file(agent.mcp.file, fmt::format("{{{}: {{{}: {}}}}}", json_line(to_json(agent.mcp.key)),
                                                                json_line(to_json(name)), fields)));
    }
    return {};
}

}  // namespace berm::agents
