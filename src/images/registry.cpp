#include "images/registry.hpp"

#include <netdb.h>
#include <unistd.h>

#include "base/authorities.hpp"
#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/loop.hpp"
#include "base/tree.hpp"
#include "boundary/helper/inspect.hpp"
#include "images/tools.hpp"

namespace berm::images {
namespace {

constexpr std::string_view passed_variables =
    "HOME http_proxy HTTP_PROXY https_proxy HTTPS_PROXY no_proxy NO_PROXY all_proxy ALL_PROXY";
// Each of these names a file or a folder that skopeo reads.
constexpr std::array path_variables{"SSL_CERT_FILE", "SSL_CERT_DIR", "CONTAINERS_REGISTRIES_CONF",
                                    "REGISTRIES_CONFIG_PATH"};
constexpr std::string_view settings_names = "registries.conf registries.conf.d registries.d policy.json certs.d";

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

// A credential helper needs the user's home or keyring, so it runs outside skopeo's sandbox.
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

// What skopeo gets while it talks to a registry: the network, that registry's login, and `folder` to write in.
Result<ToolSandbox> sandbox_for_skopeo(const Path& skopeo, const std::string& registry, Logins logins,
                                       const Path& folder) {
    const Path home = environment_variable("HOME");
    ToolSandbox sandbox{{confine::HelperRights::Job::downloads, confine::system_libraries(), {folder}}};
    auto& readable = sandbox.rights.readable;
    append(readable, confine::resolver_files());
    append(readable, authority_places());
    append(readable, {skopeo, "/etc/docker/certs.d", "/etc/passwd"});
    // Homebrew and conda keep skopeo's libraries beside it.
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

Result<> refuse_private_network(const std::string& host) {
    addrinfo* found = nullptr;
    // Where only a proxy can look the host up, the proxy decides.
    if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return {};
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
    for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
        const auto address = IpAddress::parse(text.data());
        if (!address || !may_serve_strangers_image(*address)) return fail("{} is on a private network", host);
    }
    return {};
}

}  // namespace

Result<std::string> logins_for(const std::string& registry, const std::string& settings, const Path& home) {
    boost::json::object logins;
    const auto is_wanted = [&](std::string_view key) {
        const auto host = registry_in(key);
        return !logins.contains(key) && (host == registry || mentions(settings, '"' + host));
    };
    for (const auto& file : login_files(home)) {
        const auto stored = parse_edited_json(contents_of(file)).value_or(Json());
        for (const auto& [server, helper] : object_at(stored, "/credHelpers")) {
            if (is_wanted(server)) logins[server] = TRY(login_from_helper(text_at(helper, ""), server));
        }
        for (const auto& [server, login] : object_at(stored, "/auths")) {
            if (!is_wanted(server)) continue;
            // With a store, `docker login` leaves an empty entry here. skopeo knows only `credHelpers`.
            const auto store = text_at(stored, "/credsStore");
            const auto kept = store.empty() || !text_at(login, "/auth").empty() ? Result<Json>(login)
                                                                                : login_from_helper(store, server);
            // A public image needs no login.
            if (!kept) say(kept.error().message);
            logins[server] = kept.value_or(login);
        }
    }
    return json_line(boost::json::object{{"auths", logins}});
}

bool may_serve_strangers_image(const IpAddress& address) {
    return address.is_public() || address.is_loopback();
}

Result<> download(const ImageName& name, Logins logins, const Path& layout, Bytes most) {
    const auto skopeo = find_tool("skopeo");
    if (!skopeo) return fail("fetching from a registry needs `skopeo`. Install that package");
    if (contains(layout.str(), ':'))
        return fail("skopeo cannot write to a folder with ':' in its name. Set BERM_DATA_DIR");
    const auto host = TRY(name.server()).host;
    const auto address = IpAddress::parse(host);
    if (logins == Logins::none) TRY(refuse_private_network(host));
    Strings access;
    // Like Docker, berm does not verify a registry on the loopback, which seldom has a certificate.
    if (host == "localhost" || (address && address->is_loopback())) access.emplace_back("tls-verify=false");
    if (logins == Logins::none) access.emplace_back("no-creds");

    const auto scratch = TRY(ScratchFolder::make_in(layout.parent()));
    const auto draft = scratch.path() / "layout";
    const auto sandbox = TRY(sandbox_for_skopeo(*skopeo, name.registry, logins, scratch.path()));

    // The copy is of the very manifest that was looked at, where a list gave its digest.
    auto exact = name;
    const auto read = [&](const Blob& blob) -> Result<std::string> {
        if (!blob.digests.empty()) exact.digest = blob.digests.front();
        Strings command{skopeo->str(), "--command-timeout=60s", "inspect", "--raw"};
        for (const auto& option : access) command.push_back("--" + option);
        command.push_back("docker://" + exact.str());
        auto answer = output_of(command, {}, &sandbox);
        const auto says = [&](std::string_view word) { return mentions(answer.error().message, word); };
        if (!answer && logins == Logins::users && (says("unauthorized") || says("denied") || says("password")))
            return fail("{}. If the image is private, run `docker login {}`", answer.error().message, name.registry);
        auto text = TRY(std::move(answer));
        // `skopeo inspect --raw` checks no digest.
        if (!exact.digest.empty() && exact.digest != "sha256:" + TRY(sha256_of(TRY(input_of(text)))))
            return fail("the registry's answer does not have the digest {}", exact.digest);
        return text;
    };
    std::uint64_t total = 0;
    for (const auto& layer : TRY(inspect_manifest({TRY(read({}))}, read)).layers)
        total += std::min(layer.size, most.count + 1);
    if (total > most.count) return Failure(Error{"", too_large});

    Strings command{skopeo->str(), "copy", "--quiet", "--remove-signatures"};
    // The policy says which signatures are needed, and skopeo refuses to run without one.
    if (!exists("/etc/containers/policy.json") &&
        !exists(Path(environment_variable("HOME")) / ".config/containers/policy.json"))
        command.emplace_back("--insecure-policy");
    for (const auto& option : access) command.push_back("--src-" + option);
    append(command, {"docker://" + exact.str(), fmt::format("oci:{}:image", draft)});
    Progress progress("fetching " + name.str());
    constexpr auto patience = std::chrono::minutes(2);
    auto last_growth = std::pair{Clock::now(), Bytes{}};
    TRY(output_of(
        command,
        [&]() -> Result<> {
            const auto fetched = size_of(draft);
            if (fetched.count >= last_growth.second.count + mebibytes(1).count) last_growth = {Clock::now(), fetched};
            if (Clock::now() > last_growth.first + patience)
                return fail("the registry has sent less than 1M in {}", describe(patience));
            progress.show(fetched.count, total);
            return fetched > most ? Failure(Error{"", too_large}) : Result<>{};
        },
        &sandbox));
    return move_tree(draft, layout);
}

Result<> download_file(const std::string& url, Logins logins, const Path& file, Bytes most) {
    const auto curl = find_tool("curl");
    if (!curl) return fail("fetching from a URL needs `curl`. Install that package");
    if (logins == Logins::none) TRY(refuse_private_network(TRY(Url::parse(url)).endpoint.host));
    const auto scratch = TRY(ScratchFolder::make_in(file.parent()));
    const auto draft = scratch.path() / "file";
    const auto sandbox = TRY(sandbox_for_skopeo(*curl, "", Logins::none, scratch.path()));
    const auto look = [&] { return size_of(scratch.path()) > most ? Failure(Error{"", too_large}) : Result<>{}; };
    TRY(output_of({curl->str(), "--disable", "--silent", "--show-error", "--fail", "--globoff", "--location", "--proto",
                   "=https", "--connect-timeout", "60", "--max-time", "600", "--output", draft.str(), "--url", url},
                  look, &sandbox));
    return move_tree(draft, file);
}

}  // namespace berm::images
