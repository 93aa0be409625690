#include "agents/mcp_servers.hpp"

#include <set>

#include "agents/settings_file.hpp"
#include "base/process.hpp"

namespace berm::agents {
namespace {

// $NAME, where a value starts with it or is a header. Elsewhere it may be a shell's own.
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
        "type command args env environment env_vars url httpUrl headers http_headers bearer_token_env_var enabled "
        "disabled";
    for (const auto& field : object_at(fields, "")) {
        if (!contains(split(understood, ' '), std::string_view(field.key())))
            server.other_fields.get_object()[field.key()] = field.value();
    }
    if (const auto program = text_at(fields, "/command"); !program.empty()) server.command.push_back(expanded(program));
    for (const char* list : {"/command", "/args"}) {
        for (const auto& word : array_at(fields, list)) server.command.push_back(expanded(text_at(word, "")));
    }
    for (const auto& [table, values] : {std::pair{"/env", &server.environment},
                                        {"/environment", &server.environment},
                                        {"/headers", &server.headers},
                                        {"/http_headers", &server.headers}}) {
        for (const auto& field : object_at(fields, table))
            (*values)[field.key()] = expanded(text_at(field.value(), ""));
    }
    for (const auto& variable : array_at(fields, "/env_vars"))
        server.environment[text_at(variable, "")] = environment_variable(text_at(variable, ""));
    if (const auto variable = text_at(fields, "/bearer_token_env_var"); !variable.empty())
        server.headers["Authorization"] = "Bearer " + environment_variable(variable);
    server.url = expanded(text_at(fields, text_at(fields, "/httpUrl").empty() ? "/url" : "/httpUrl"));
    server.is_sse = text_at(fields, "/type") == "sse" || server.url.ends_with("/sse");
    return server;
}

}  // namespace

bool McpServer::browses() const {
    constexpr std::array signs{"browser", "playwright", "puppeteer", "chrom", "selenium", "fetch",
                               "crawl",   "scrape",     "search",    "web",   "tavily",   "mcp-remote"};
    auto words = name;
    for (const auto& word : command) words += " " + (word.starts_with('/') ? Path(word).name() : word);
    return std::ranges::any_of(
        signs, [text = lower_case(words)](const char* sign) { return text.find(sign) != std::string::npos; });
}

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

}  // namespace berm::agents
