#include "base/address.hpp"
#include "command_rules/conditions.hpp"

namespace berm {
namespace {

constexpr std::array clients{"psql", "mysql", "mongosh", "redis-cli"};
constexpr std::array schemes{"postgres",  "mysql", "maria",     "mongodb", "redis",
                             "sqlserver", "mssql", "cockroach", "jdbc:"};
constexpr std::array host_variables{"PGHOST", "MYSQL_HOST", "DB_HOST", "DATABASE_HOST", "POSTGRES_HOST"};
constexpr std::array port_variables{"PGPORT", "MYSQL_TCP_PORT", "DB_PORT", "DATABASE_PORT", "POSTGRES_PORT"};
constexpr std::string_view reading_words =
    "select show explain describe find findone countdocuments get mget hget hgetall lrange llen smembers scard zrange "
    "zcard keys scan ttl type exists ping info dbsize";
// These match the start of a word, to catch deleteMany and its like.
constexpr std::string_view writing_words =
    "insert update delete drop create alter truncate grant revoke merge replace remove rename bulk findoneand findand";
constexpr std::string_view writing_commands = "into copy call source set \\copy \\i";

// "-c" and its like, alone or at the end of a cluster.
bool takes_statement(std::string_view option) {
    return contains(std::array{"--command", "--execute", "--eval"}, option) ||
           (option.size() <= 4 && option.starts_with('-') && (option.ends_with('c') || option.ends_with('e')));
}

struct Target {
    std::optional<std::string> host;
    std::optional<std::string> port;

    void take_url(std::string_view url) {
        const auto scheme = url.substr(0, url.find("://"));
        if (url.starts_with("sqlite") || (url.starts_with("file:") && !host)) host = "/";
        if (scheme == url ||
            std::ranges::none_of(schemes, [&](const char* known) { return scheme.starts_with(known); }))
            return;
        auto authority = url.substr(scheme.size() + 3);
        authority.remove_prefix(authority.rfind('@') + 1);
        authority = authority.substr(0, authority.find_first_of("/?"));
        const auto colon = authority.rfind(':');
        const bool has_port = colon != std::string_view::npos && !authority.ends_with(']');
        host = authority.empty() ? "/" : authority.substr(0, has_port ? colon : authority.size());
        if (has_port) port = authority.substr(colon + 1);
        for (const auto parameter : split(cut(url, '?').second, '&')) {
            if (parameter.starts_with("host=")) host = parameter.substr(5);
        }
    }
};

Target target_of(const Matched& command) {
    Target target;
    const bool is_client = contains(clients, command.reading.program);
    for (const auto& entry : command.exec.environment()) {
        const auto [name, value] = cut(entry, '=');
        if (contains(host_variables, name)) target.host = value;
        if (contains(port_variables, name)) target.port = value;
        // Database clients such as psql do not read these variables.
        if (!is_client && (name == "DATABASE_URL" || name == "DB_URL" || name == "SQLALCHEMY_DATABASE_URI"))
            target.take_url(value);
    }
    const auto& words = command.reading.arguments;
    const auto* port_option = command.reading.program.starts_with("mysql") ? "-P" : "-p";
    for (std::size_t at = 0; at < words.size(); ++at) {
        const std::string_view word = words[at];
        if (is_client && takes_statement(cut(word, '=').first)) {
            if (!contains(word, '=')) ++at;
            continue;
        }
        const auto value_of = [&](std::string_view letter, std::string_view name) -> std::optional<std::string> {
            if ((word == letter || word == name) && at + 1 < words.size()) return words[at + 1];
            if (word.size() > 2 && word.starts_with(letter)) return std::string(word.substr(2));
            // --host=NAME, and psql's "host=NAME dbname=x".
            for (const auto piece : split(word, ' ')) {
                const auto [key, value] = cut(piece, '=');
                if (!value.empty() && (key == name || key == name.substr(2))) return std::string(value);
            }
            return std::nullopt;
        };
        if (auto host = value_of("-h", "--host")) target.host = std::move(host);
        if (auto port = value_of(port_option, "--port")) target.port = std::move(port);
        if (!contains(word, ' ')) target.take_url(word);
    }
    // MongoDB's shells take HOST/DATABASE.
    if (command.reading.program.starts_with("mongo") && is_client && !target.host && !command.operands.empty() &&
        contains(command.operands.front(), '/') && !command.operands.front().ends_with(".js"))
        target.take_url("mongodb://" + command.operands.front());
    return target;
}

bool is_outside(const Target& target, const Surroundings& around) {
    // The database is named in settings that berm does not read, so what counts is whether any can be reached.
    if (!target.host && !target.port) return around.reaches_database;
    const auto host = lower_case(target.host.value_or("localhost"));
    if (host.empty() || host.starts_with('/') || contains(around.services, host)) return false;
    const auto address = IpAddress::parse(host);
    const bool is_loopback =
        host == "localhost" || host == "[::1]" || host == "0.0.0.0" || (address && address->is_loopback());
    if (!is_loopback) return true;
    const auto port = parse_port(target.port.value_or(""));
    return port ? contains(around.host_ports, *port) : around.reaches_database && !around.host_ports.empty();
}

bool is_read(const std::string& statement) {
    auto text = lower_case(trim(statement));
    if ((text.starts_with("show ") || text.starts_with("\\d") || text.starts_with("\\l")) &&
        !contains(text.substr(0, text.size() - 1), ';'))
        return true;
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '\\' && letter != '_'; }, ' ');
    const auto used = split(text, ' ');
    const auto writes = [](std::string_view word) {
        // created_at is a column.
        return contains(split(writing_commands, ' '), word) ||
               (!contains(word, '_') && !word.ends_with("ed") && !word.ends_with("edat") &&
                std::ranges::any_of(split(writing_words, ' '),
                                    [&](std::string_view start) { return word.starts_with(start); }));
    };
    return std::ranges::any_of(used, [](std::string_view word) { return contains(split(reading_words, ' '), word); }) &&
           std::ranges::none_of(used, writes);
}

bool only_reads(const Matched& command) {
    if (!contains(clients, command.reading.program)) return false;
    Strings statements;
    if (command.reading.program == "redis-cli" && !command.operands.empty())
        statements.push_back(command.operands.front());
    const auto& words = command.reading.arguments;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const auto [option, attached] = cut(words[at], '=');
        if (option.starts_with("-f") || option == "--file") return false;
        if (option == "-l" || option == "--list") statements.emplace_back("show");
        if (takes_statement(option))
            statements.emplace_back(attached.empty() && at + 1 < words.size() ? words[at + 1] : attached);
    }
    return !statements.empty() && std::ranges::all_of(statements, is_read);
}

}  // namespace

bool writes_to_outer_database(const Matched& command) {
    return is_outside(target_of(command), command.surroundings) && !only_reads(command);
}

}  // namespace berm
