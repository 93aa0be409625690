#include <set>

#include "agents/agent_setup.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "base/address.hpp"
#include "base/process.hpp"
#include "boundary/network_policy.hpp"

namespace berm::agents {
namespace {

// Stands for a secret in a server that a laptop lends.
constexpr const char* withheld_value = "berm-withheld";

// One of the user's MCP servers, whichever agent's settings had it.
struct McpServer {
    using Values = std::map<std::string, std::string>;
    std::string name;
    Strings command;  // empty for a URL server
    Values environment;
    std::string url;
    bool is_sse = false;
    Values headers;
    std::string agent;                          // whose settings had it
    Json other_fields = boost::json::object();  // such as the tools that are turned off
};

// Whether a server reads the web: a guess from its name and command.
bool browses(const McpServer& server) {
    constexpr std::array signs{"browser", "playwright", "puppeteer", "chrom", "selenium", "fetch",
                               "crawl",   "scrape",     "search",    "web",   "tavily",   "mcp-remote"};
    auto words = server.name;
    for (const auto& word : server.command) words += " " + (word.starts_with('/') ? Path(word).name() : word);
    return std::ranges::any_of(signs, [text = lower_case(words)](const char* sign) { return mentions(text, sign); });
}

// Expands $NAME at the start of a value or after "Bearer ". Elsewhere it may be a shell's own variable.
std::string with_bare_names_expanded(std::string_view text) {
    const auto start = text.find('$');
    if (start == std::string_view::npos || (start != 0 && !text.starts_with("Bearer $")) ||
        text.substr(start).starts_with("${"))
        return std::string(text);
    const auto end =
        std::min(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_", start + 1),
                 text.size());
    return fmt::format("{}{}{}", text.substr(0, start),
                       environment_variable(std::string(text.substr(start + 1, end - start - 1))), text.substr(end));
}

// Agents also spell a reference to a variable ${NAME}, ${NAME:-default} or {env:NAME}.
std::string with_braces_expanded(std::string_view text) {
    const auto start = std::min(text.find("${"), text.find("{env:"));
    if (start == std::string_view::npos) return std::string(text);
    const auto [reference, rest] = cut(text.substr(start + (text[start] == '$' ? 2 : 5)), '}');
    const auto [name, otherwise] = cut(reference, ':');
    const auto value = environment_variable(std::string(name));
    return std::string(text.substr(0, start))
               .append(value.empty() && otherwise.starts_with('-') ? otherwise.substr(1) : value) +
           with_braces_expanded(rest);
}

std::string expanded(std::string_view text) {
    return with_braces_expanded(with_bare_names_expanded(text));
}

McpServer server_of(const std::string& agent, std::string_view name, const Json& fields) {
    McpServer server{.name = std::string(name), .agent = agent};
    constexpr std::string_view understood =
        "type command cmd args env envs environment env_vars env_keys url uri httpUrl headers http_headers "
        "bearer_token_env_var enabled disabled name";
    for (const auto& field : object_at(fields, "")) {
        if (!contains(split(understood, ' '), std::string_view(field.key())))
            server.other_fields.get_object()[field.key()] = field.value();
    }
    for (const char* field : {"/command", "/cmd"}) {
        if (const auto program = text_at(fields, field); !program.empty()) server.command = {expanded(program)};
    }
    for (const char* list : {"/command", "/args"}) {
        for (const auto& word : array_at(fields, list)) server.command.push_back(expanded(text_at(word, "")));
    }
    for (const auto& [table, values] : {std::pair{"/env", &server.environment},
                                        {"/envs", &server.environment},
                                        {"/environment", &server.environment},
                                        {"/headers", &server.headers},
                                        {"/http_headers", &server.headers}}) {
        for (const auto& field : object_at(fields, table))
            (*values)[field.key()] = expanded(text_at(field.value(), ""));
    }
    for (const char* list : {"/env_vars", "/env_keys"}) {
        for (const auto& variable : array_at(fields, list))
            server.environment[text_at(variable, "")] = environment_variable(text_at(variable, ""));
    }
    if (const auto variable = text_at(fields, "/bearer_token_env_var"); !variable.empty())
        server.headers["Authorization"] = "Bearer " + environment_variable(variable);
    for (const char* field : {"/uri", "/url", "/httpUrl"}) {
        if (const auto url = text_at(fields, field); !url.empty()) server.url = expanded(url);
    }
    server.is_sse = text_at(fields, "/type") == "sse" || server.url.ends_with("/sse");
    return server;
}

// From the user's own settings of one agent, never the project's.
std::vector<McpServer> mcp_servers_of(const AgentPreset& agent, const Host& host, const Path& project) {
    if (agent.mcp.file.empty()) return {};
    std::map<std::string, McpServer> servers;
    // A file may also be spelled .jsonc, or lie in the folder that a variable names.
    const auto file = agent.on_host(host, agent.mcp.file);
    const auto beside = agent.on_host(host, agent.instructions.parent() / file.name());
    for (const auto& path : std::set<Path>{file, file.str() + "c", beside}) {
        const auto settings = read_agent_settings(path).value_or(Json());
        const auto* own = object_at(settings, "/projects").if_contains(project.str());
        for (const auto* scope : {&settings, own}) {
            if (scope == nullptr) continue;
            for (const auto& field : object_at(*scope, "/" + agent.mcp.key))
                servers[field.key()] = server_of(agent.name, field.key(), field.value());
        }
    }
    std::vector<McpServer> found;
    for (auto& [name, server] : servers) {
        if (!server.command.empty() || !server.url.empty()) found.push_back(std::move(server));
    }
    return found;
}

Json as_object(const McpServer::Values& values) {
    boost::json::object fields;
    for (const auto& [name, value] : values) fields[name] = to_json(value);
    return fields;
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

// A server's other fields pass only to the agent whose settings had them, since no other knows what they mean.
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

Result<> check_command(const McpServer& server) {
    if (holds_secret(join(server.command, " ")) || has_secret_option(server.command))
        return fail(
            "its command line looks as if it holds a secret, which the task could read. Move that to its `env`");
    return {};
}

Result<std::string> run_inside(AgentSetup& setup, McpServer server) {
    const auto& plan = setup.plan;
    const auto notice = [&](const std::string& text) {
        setup.notices.push_back(fmt::format("the MCP server {} {}", server.name, text));
    };
    TRY(check_command(server));
    for (auto& [name, value] : McpServer::Values(server.environment)) {
        const auto secret = std::ranges::find(plan.gateway.secrets, name, &Secret::name);
        if (secret != plan.gateway.secrets.end()) {
            server.environment[name] = secret->placeholder;
        } else if (names_secret(name) || holds_secret(value) || value == withheld_value) {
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
    if (browses(server)) {
        setup.network_paths.push_back(server.name);
        notice("is a network path: it brings pages in, and can send the project out, through the hosts that you allow");
    }
    return fill_in(setup.agent.mcp.stdio,
                   {{"name", server.name},
                    {"command", program.str()},
                    {"args", json_line(to_json(Strings(server.command.begin() + 1, server.command.end())))},
                    {"command_line", json_line(to_json(server.command))},
                    {"env", json_line(as_object(server.environment))}});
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

Result<Url> address_of(const McpServer& server) {
    auto url = TRY(Url::parse(server.url));
    if (!url.credentials.empty() || holds_secret(server.url))
        return fail("its address looks as if it holds a secret, which the task could read. Move that to a header");
    return url;
}

Result<std::string> grant(AgentSetup& setup, McpServer server) {
    auto& plan = setup.plan;
    const auto& form = server.is_sse ? setup.agent.mcp.sse : setup.agent.mcp.http;
    if (form.empty()) return fail("{} cannot use a server of its kind", setup.agent.title);
    const auto url = TRY(address_of(server));
    TRY(hold_back_keys(setup, server, url));
    const auto& [host, port] = url.endpoint;
    const auto address = IpAddress::parse(host);
    if (!url.secure && (host == "localhost" || host == "127.0.0.1" || host == "::1")) {
        if (!plan.gateway.model.name.empty() && port == plan.gateway.model.inside().port)
            return fail("it is on the model server's port");
        if (!contains(plan.host_ports, port)) plan.host_ports.push_back(port);
    } else {
        // The user chose this server, which may well be on their own network.
        plan.gateway.rules.rules.push_back({{host, {port}}, Permit::private_addresses});
        if (address && !address->is_loopback() && !contains(plan.local_addresses, host))
            plan.local_addresses.push_back(host);
    }
    setup.opened.push_back(fmt::format("the MCP server {} at {}", server.name, url.endpoint));
    setup.network_paths.push_back(server.name);
    setup.notices.push_back(
        fmt::format("the MCP server {} is a network path: it runs outside the sandbox, and {}", server.name,
                    browses(server) ? "can reach any host for the task" : "sees whatever the task sends it"));
    return fill_in(form,
                   {{"name", server.name}, {"url", server.url}, {"headers", json_line(as_object(server.headers))}});
}

Result<std::vector<McpServer>> named_servers(AgentSetup& setup) {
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
    std::vector<McpServer> named;
    if (wanted.empty()) return named;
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
        named.push_back(*server);
    }
    return named;
}

Result<> bring_server(AgentSetup& setup, const McpServer& server) {
    const auto& format = setup.agent.mcp;
    const auto entry = server.command.empty() ? grant(setup, server) : run_inside(setup, server);
    if (!entry) return fail("--mcp {}: {}", server.name, entry.error().message);
    for (const auto& fields : {json_line(other_fields_of(setup, server)), *entry})
        TRY(setup.lay_over_file(format.file, fmt::format("{{{}: {{{}: {}}}}}", json_line(to_json(format.key)),
                                                         json_line(to_json(server.name)), fields)));
    return {};
}

std::string name_of_key(const std::string& server, std::string_view header) {
    return fmt::format("the header {} of the MCP server {}", header, server);
}

// Refuses a server that only the laptop has, and takes the secrets out of any other.
Result<> fit_to_lend(AgentSetup& setup, McpServer& server) {
    if (server.command.empty()) {
        const auto host = TRY(address_of(server)).endpoint.host;
        if (const auto address = IpAddress::parse(host); host == "localhost" || (address && address->is_loopback()))
            return fail("it listens on the laptop, which a rig cannot reach. Give it an address that the rig can");
        return {};
    }
    TRY(check_command(server));
    if (const Path program = server.command.front(); program.is_absolute() && !is_in_project(setup, program))
        return fail("its program, {}, is the laptop's. Install it on the rig, and call it by its name alone", program);
    for (const Path word : server.command) {
        const auto shows = [&](const Share& share) { return share.target.contains(word); };
        if (word.is_absolute() && exists(word) && !setup.plan.project.contains(word) &&
            std::ranges::none_of(setup.plan.shares, shows))
            return fail("it names {}, which is on the laptop. --copy lends it", word);
    }
    // The rig then gives a placeholder, or says that the server runs without.
    for (auto& [name, value] : server.environment) {
        if (names_secret(name) || holds_secret(value)) value = withheld_value;
    }
    return {};
}

}  // namespace

Result<> bring_mcp_servers(AgentSetup& setup) {
    for (const auto& server : TRY(named_servers(setup))) TRY(bring_server(setup, server));
    return {};
}

Result<Json> servers_to_lend(AgentSetup& setup, std::map<std::string, std::string>& keys) {
    boost::json::array lent;
    for (auto& server : TRY(named_servers(setup))) {
        if (const auto fit = fit_to_lend(setup, server); !fit)
            return fail("--mcp {}: {}", server.name, fit.error().message);
        if (!server.command.empty()) server.headers.clear();
        for (auto& [name, value] : server.headers) {
            if (names_secret(name) || holds_secret(value))
                keys[name_of_key(server.name, name)] = std::exchange(value, withheld_value);
        }
        lent.push_back({{"name", to_json(server.name)},
                        {"command", to_json(server.command)},
                        {"env", as_object(server.command.empty() ? McpServer::Values() : server.environment)},
                        {"url", to_json(server.command.empty() ? server.url : "")},
                        {"sse", server.is_sse ? 1 : 0},
                        {"headers", as_object(server.headers)},
                        {"other", other_fields_of(setup, server)}});
    }
    return lent;
}

Result<> bring_lent_servers(AgentSetup& setup, const Json& lent) {
    auto missing = setup.settings.mcp;
    for (const auto& fields : array_at(lent, "")) {
        McpServer server{.name = text_at(fields, "/name"),
                         .command = strings_of(array_at(fields, "/command")),
                         .url = text_at(fields, "/url"),
                         .is_sse = number_at(fields, "/sse") != 0,
                         .agent = setup.agent.name,
                         .other_fields = object_at(fields, "/other")};
        // Another attempt may have named it.
        if (std::erase(missing, server.name) == 0) continue;
        for (const auto& field : object_at(fields, "/env")) server.environment[field.key()] = text_of(field.value());
        for (const auto& field : object_at(fields, "/headers")) {
            const auto key = name_of_key(server.name, field.key());
            const auto value = text_of(field.value());
            server.headers[field.key()] = value == withheld_value ? TRY(lent_value(key, key)) : value;
        }
        TRY(bring_server(setup, server));
    }
    if (missing.empty()) return {};
    return fail("--mcp {}: the laptop has not sent this server. Name it there, and not in the rig's files",
                missing.front());
}

}  // namespace berm::agents
