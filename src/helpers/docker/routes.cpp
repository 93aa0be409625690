#include "helpers/docker/routes.hpp"

#include <array>

#include "base/encoding.hpp"
#include "base/image_name.hpp"
#include "protocol/helper_messages.hpp"

namespace berm::docker {
namespace {

struct KnownRoute {
    std::string_view methods;
    std::string_view pattern;
    Action action;
    std::string_view query{};  // NOLINT(readability-redundant-member-init)
};

constexpr std::array known_routes{
    KnownRoute{"GET HEAD", "/_ping", Action::pass},
    KnownRoute{"GET", "/version", Action::pass},
    KnownRoute{"GET", "/info", Action::info},
    KnownRoute{"GET", "/images/json", Action::list_images, "filters"},
    KnownRoute{"GET", "/images/*/json", Action::inspect_image},
    KnownRoute{"POST", "/images/create", Action::pull, "fromImage tag"},
    KnownRoute{"POST", "/build", Action::build,
               "t dockerfile buildargs labels target q nocache networkmode remote version platform"},
    KnownRoute{"POST", "/images/*/tag", Action::tag_image, "repo tag"},
    KnownRoute{"DELETE", "/images/*", Action::remove_image},
    KnownRoute{"GET", "/events", Action::events, "since until filters"},
    KnownRoute{"GET", protocol::sandbox_helper_route, Action::take_sandbox_helper},
    KnownRoute{"GET", "/containers/json", Action::list_containers, "all filters limit"},
    KnownRoute{"POST", "/containers/create", Action::create, "name"},
    KnownRoute{"GET", "/containers/*/json", Action::inspect},
    KnownRoute{"POST", "/containers/*/start", Action::start},
    KnownRoute{"POST", "/containers/*/restart", Action::start, "t signal"},
    KnownRoute{"POST", "/containers/*/wait", Action::wait, "condition"},
    KnownRoute{"DELETE", "/containers/*", Action::remove, "force"},
    KnownRoute{"POST", "/containers/*/attach", Action::attach, "stream stdin stdout stderr logs detachKeys"},
    KnownRoute{"POST", "/containers/*/stop", Action::stop, "t signal"},
    KnownRoute{"POST", "/containers/*/kill", Action::stop, "signal"},
    KnownRoute{"POST", "/containers/*/rename", Action::rename, "name"},
    KnownRoute{"POST", "/containers/*/pause", Action::pass_to_container},
    KnownRoute{"POST", "/containers/*/unpause", Action::pass_to_container},
    KnownRoute{"POST", "/containers/*/resize", Action::pass_to_container, "h w"},
    KnownRoute{"GET", "/containers/*/logs", Action::pass_to_container,
               "follow stdout stderr since until timestamps tail"},
    KnownRoute{"GET HEAD PUT", "/containers/*/archive", Action::pass_to_container,
               "path noOverwriteDirNonDir copyUIDGID"},
    KnownRoute{"POST", "/containers/*/exec", Action::create_exec},
    KnownRoute{"POST", "/exec/*/start", Action::start_exec},
    KnownRoute{"POST", "/exec/*/resize", Action::pass_to_exec, "h w"},
    KnownRoute{"GET", "/exec/*/json", Action::inspect_exec},
    KnownRoute{"GET", "/networks", Action::list_networks, "filters"},
    KnownRoute{"POST", "/networks/create", Action::create_network},
    KnownRoute{"GET", "/networks/*", Action::inspect_network},
    KnownRoute{"DELETE", "/networks/*", Action::remove_network},
    KnownRoute{"POST", "/networks/*/connect", Action::connect},
    KnownRoute{"POST", "/networks/*/disconnect", Action::disconnect},
    KnownRoute{"POST", "/volumes/create", Action::create_volume},
    KnownRoute{"GET", "/volumes", Action::list_volumes, "filters"},
    KnownRoute{"GET", "/volumes/*", Action::inspect_volume},
    KnownRoute{"DELETE", "/volumes/*", Action::remove_volume, "force"},
};

// What stands for the pattern's '*', if the path fits. Only an image's name has slashes.
std::optional<std::string_view> object_in(std::string_view path, std::string_view pattern) {
    if (!contains(pattern, '*')) return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
    const auto [before, after] = cut(pattern, '*');
    if (path.size() < pattern.size() || !path.starts_with(before) || !path.ends_with(after)) return std::nullopt;
    const auto object = path.substr(before.size(), path.size() - before.size() - after.size());
    return before == "/images/" || !contains(object, '/') ? std::optional(object) : std::nullopt;
}

// Clients repeat whole bodies in the query, so other names are passed over.
std::map<std::string, std::string> listed_in(std::string_view query, std::string_view names) {
    std::map<std::string, std::string> found;
    for (const auto pair : split(query, '&')) {
        const auto [name, value] = cut(pair, '=');
        std::string spaced(value);
        std::ranges::replace(spaced, '+', ' ');
        if (!contains(split(names, ' '), name)) continue;
        // A build's tags come as one name, many times.
        auto& known = found[std::string(name)];
        if (name != "t") known.clear();
        known.append(known.empty() ? "" : " ").append(percent_decoded(spaced));
    }
    return found;
}

std::string_view why_not_listed(std::string_view path) {
    if (path == "/session" || path == "/grpc") return "a task cannot use BuildKit. Build with DOCKER_BUILDKIT=0";
    if (path == "/auth") return "a task cannot log in. A pull from an allowed registry uses the user's login";
    if (path.starts_with("/images") || path == "/commit")
        return "a task may pull, build and tag images, but not upload, commit or export them";
    return "a task may only run its own containers, networks and volumes";
}

}  // namespace

Result<Call> Call::parse(std::string_view method, std::string_view target) {
    auto [path, query] = cut(target, '?');
    Call call{.method = std::string(method)};
    if (constexpr std::string_view form = "/v1.00/";
        path.size() > form.size() && path.starts_with("/v1.") && parse_unsigned(path.substr(4, 2)) && path[6] == '/') {
        call.version = path.substr(2, 4);
        path.remove_prefix(form.size() - 1);
    }
    for (const auto& route : known_routes) {
        const auto object = object_in(path, route.pattern);
        if (!object || !contains(split(route.methods, ' '), method)) continue;
        call.action = route.action;
        call.pattern = route.pattern;
        call.object = percent_decoded(*object);
        call.query = listed_in(query, route.query);
        return call;
    }
    return reject(status::forbidden, "{}", why_not_listed(path));
}

std::string Call::value_of(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
}

bool Call::is_on(const std::string& name) const {
    return contains(split("1 true True", ' '), value_of(name));
}

std::string Call::target(std::string_view id) const {
    const auto [before, after] = cut(pattern, '*');
    auto text = fmt::format("{}{}{}{}", version.empty() ? "" : "/v" + version, before, id, after);
    char separator = '?';
    for (const auto& [name, value] : query)
        text += fmt::format("{}{}={}", std::exchange(separator, '&'), name, percent_encoded(value));
    return text;
}

Result<> check_name(std::string_view name) {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    if (!name.empty() && name.size() <= 128 && is_plain(name.front()) && std::ranges::all_of(name, [&](char letter) {
            return is_plain(letter) || contains(std::string_view("_.-"), letter);
        }))
        return {};
    return reject(status::bad_request, "'{}' is not a name. Use letters, digits, '_', '.' and '-'",
                  name.substr(0, 100));
}

Result<> check_image(std::string_view image) {
    // Podman would read dir:, tarball: and other such sources from the host's disk.
    const auto source = ImageSource::parse(image);
    if (is_sha256(image) || (source && source->kind == ImageSource::Kind::anywhere && !image.starts_with("dir:") &&
                             !image.starts_with("tarball:")))
        return {};
    return reject(status::bad_request, "'{}' is not an image's name", image.substr(0, 200));
}

}  // namespace berm::docker
