#include "images/skopeo_sandbox.hpp"

#include <unistd.h>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/process.hpp"

namespace berm::images {
namespace {

constexpr std::string_view passed_variables =
    "HOME http_proxy HTTP_PROXY https_proxy HTTPS_PROXY no_proxy NO_PROXY all_proxy ALL_PROXY";
// Each of these names a file or a folder that skopeo reads.
constexpr std::array path_variables{"SSL_CERT_FILE", "SSL_CERT_DIR", "CONTAINERS_REGISTRIES_CONF",
                                    "REGISTRIES_CONFIG_PATH"};
constexpr std::string_view settings_names = "registries.conf registries.conf.d registries.d policy.json certs.d";

Path variable_or(const char* name, const Path& usual) {
    const Path named = environment_variable(name);
    return named.is_absolute() ? named : usual;
}

// In the order in which skopeo would read them.
std::vector<Path> login_files(const Path& home) {
    return {variable_or("REGISTRY_AUTH_FILE", variable_or("XDG_RUNTIME_DIR", "/nonexistent") / "containers/auth.json"),
            fmt::format("/run/containers/{}/auth.json", geteuid()),
            variable_or("XDG_CONFIG_HOME", home / ".config") / "containers/auth.json",
            variable_or("DOCKER_CONFIG", home / ".docker") / "config.json"};
}

std::string registry_in(std::string_view key) {
    if (const auto scheme = key.find("://"); scheme != std::string_view::npos) key.remove_prefix(scheme + 3);
    const auto host = lower_case(cut(key, '/').first);
    return host.ends_with(".docker.io") ? "docker.io" : host;
}

// A credential helper needs the user's home or keyring, so it runs out here.
Result<Json> login_from_helper(const std::string& name, std::string_view server) {
    const auto program = find_tool("docker-credential-" + name);
    if (!program)
        return fail("your login for {} needs docker-credential-{}, which is not on PATH. Install it", server, name);
    const auto answer =
        parse_json(TRY(run_tool({program->str(), "get"}, TRY(input_of(server)))).output).value_or(Json());
    const auto user = text_at(answer, "/Username");
    const auto secret = text_at(answer, "/Secret");
    if (user == "<token>") return boost::json::object{{"auth", to_base64(user + ":")}, {"identitytoken", secret}};
    return boost::json::object{{"auth", secret.empty() ? "" : to_base64(user + ":" + secret)}};
}

// The logins for the registry, and for the mirrors that the settings name.
Result<std::string> logins_for(const std::string& registry, const std::string& settings, const Path& home) {
    boost::json::object logins;
    const auto is_wanted = [&](std::string_view key) {
        const auto host = registry_in(key);
        return !logins.contains(key) && (host == registry || settings.find('"' + host) != std::string::npos);
    };
    for (const auto& file : login_files(home)) {
        const auto stored = parse_edited_json(contents_of(file)).value_or(Json());
        for (const auto& [server, helper] : object_at(stored, "/credHelpers")) {
            if (is_wanted(server)) logins[server] = TRY(login_from_helper(text_at(helper, ""), server));
        }
        for (const auto& [server, login] : object_at(stored, "/auths")) {
            if (is_wanted(server)) logins[server] = login;
        }
    }
    return json_line(boost::json::object{{"auths", logins}});
}

}  // namespace

Result<ToolSandbox> sandbox_for_skopeo(const Path& skopeo, const std::string& registry, Logins logins,
                                       const Path& folder) {
    const Path home = environment_variable("HOME");
    ToolSandbox sandbox{{confine::HelperRights::Job::downloads, confine::system_libraries(), {folder}}};
    auto& readable = sandbox.rights.readable;
    append(readable, confine::resolver_files());
    append(readable, {skopeo, "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki", "/etc/ca-certificates",
                      "/etc/docker/certs.d", "/etc/passwd"});
    // Homebrew and conda keep its libraries beside it.
    if (const auto prefix = real_path(skopeo).value_or(skopeo).parent().parent(); !prefix.contains(home))
        readable.push_back(prefix / "lib");
    std::string settings;
    for (const Path& place : {Path("/etc/containers"), home / ".config/containers"}) {
        for (const auto name : split(settings_names, ' ')) readable.push_back(place / name);
        settings += contents_of(place / "registries.conf");
        for (const auto& name : names_in(place / "registries.conf.d"))
            settings += contents_of(place / "registries.conf.d" / name);
    }
    auto names = split(passed_variables, ' ');
    for (const char* variable : path_variables) {
        names.emplace_back(variable);
        const auto value = environment_variable(variable);
        for (const Path path : split(value, ':')) {
            if (path.is_absolute()) readable.push_back(path.normal());
        }
    }
    for (const auto& entry : environment_entries()) {
        if (contains(names, cut(entry, '=').first)) sandbox.environment.push_back(entry);
    }
    const auto login_file = folder / "logins.json";
    TRY(write_file(login_file, logins == Logins::users ? TRY(logins_for(registry, settings, home)) : "{}", 0600));
    sandbox.environment.push_back("REGISTRY_AUTH_FILE=" + login_file.str());
    for (const char* variable : {"TMPDIR", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DOCKER_CONFIG"})
        sandbox.environment.push_back(fmt::format("{}={}", variable, folder));
    return sandbox;
}

}  // namespace berm::images
