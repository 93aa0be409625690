#include "base/image_name.hpp"

#include <sys/utsname.h>

namespace berm {
namespace {

bool is_word(std::string_view text, std::string_view others) {
    const auto is_alphanumeric = [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; };
    return !text.empty() && text.size() <= 255 && (is_alphanumeric(text.front()) || text.front() == '_') &&
           std::ranges::all_of(text, [&](char letter) { return is_alphanumeric(letter) || contains(others, letter); });
}

}  // namespace

std::string this_architecture() {
    utsname host{};
    uname(&host);
    const std::string machine = host.machine;
    if (machine == "x86_64") return "amd64";
    return machine == "aarch64" ? "arm64" : machine;
}

bool is_sha256(std::string_view digest) {
    const auto [algorithm, hex] = cut(digest, ':');
    return algorithm == "sha256" && hex.size() == 64 &&
           hex.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<> check_object_name(std::string_view name) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-.";
    if (!name.empty() && name.size() <= 253 && name.find_first_not_of(allowed) == std::string_view::npos &&
        std::isalnum(name.front()) != 0)
        return {};
    return fail("'{}' is not a name that Kubernetes takes. Use small letters, digits and '-'", name.substr(0, 100));
}

Result<> check_plain_name(std::string_view name) {
    if (is_word(name, "._+-:=~")) return {};
    return fail("'{}' is not a name. Give one name, with no spaces or slashes", name.substr(0, 100));
}

Result<ImageName> ImageName::parse(std::string_view text) {
    const auto bad = [&](std::string_view why) {
        return fail("'{}' is not an image's name: {}. Write it like debian:12 or ghcr.io/owner/image:tag",
                    text.substr(0, 200), why);
    };
    auto [rest, digest] = cut(text, '@');
    if (contains(text, '@') && !is_sha256(digest)) return bad("a digest is sha256: and 64 digits");
    ImageName name{.registry = "docker.io", .tag = "latest", .digest = std::string(digest)};
    if (const auto [first, path] = cut(rest, '/');
        contains(rest, '/') && (first.find_first_of(".:") != std::string_view::npos || first == "localhost")) {
        name.registry = lower_case(first);
        if (!is_word(first, ".:-") || !name.server()) return bad("its registry is not a host");
        rest = path;
    }
    const auto [repository, tag] = cut(rest, ':');
    if (contains(rest, ':') && !is_word(tag, "._-")) return bad("its tag is malformed");
    if (!tag.empty()) name.tag = tag;
    const auto parts = split(repository, '/');
    if (parts.empty() || join({parts.begin(), parts.end()}, "/") != repository ||
        lower_case(repository) != repository ||
        !std::ranges::all_of(parts, [](std::string_view part) { return is_word(part, "._-"); }))
        return bad("its path takes small letters, digits, '.', '_' and '-'");
    name.repository = (name.registry == "docker.io" && parts.size() == 1 ? "library/" : "") + std::string(repository);
    return name;
}

std::string ImageName::str() const {
    return fmt::format("{}/{}{}", registry, repository, digest.empty() ? ":" + tag : "@" + digest);
}

Result<Endpoint> ImageName::server() const {
    const auto [host, port] = cut(registry, ':');
    return Endpoint{TRY(normal_host(host == "docker.io" ? "registry-1.docker.io" : host)),
                    contains(registry, ':') ? TRY(parse_port(port)) : https_port};
}

Result<ImageSource> ImageSource::parse(std::string_view text) {
    const auto [transport, rest] = cut(text, ':');
    const auto is_path = [](std::string_view word) {
        return word.starts_with('/') || word.starts_with('.') || word.ends_with(".tar") || word.ends_with(".tar.gz") ||
               word.ends_with(".tgz");
    };
    if (transport == "oci" || transport == "oci-archive" || transport == "docker-archive") {
        const auto [path, tag] = cut(rest, ':');
        if (path.empty()) return fail("'{}' names no file. Write it like oci:./folder", text);
        return ImageSource{Kind::file, std::string(tag), path};
    }
    if (is_path(text)) return ImageSource{Kind::file, "", text};
    ImageSource source{Kind::anywhere, std::string(text)};
    if (text.starts_with("docker://")) source = {Kind::registry, std::string(rest.substr(2))};
    if (transport == "docker-daemon") source = {Kind::docker, std::string(rest)};
    if (transport == "containers-storage") source = {Kind::podman, std::string(rest)};
    TRY(ImageName::parse(source.name));
    return source;
}

std::string anchored_image(const std::string& source, const Path& base) {
    const auto parsed = ImageSource::parse(source);
    if (!parsed || parsed->kind != ImageSource::Kind::file || parsed->path.is_absolute()) return source;
    const auto path = (base / parsed->path).normal();
    return parsed->name.empty() ? path.str() : fmt::format("oci:{}:{}", path, parsed->name);
}

}  // namespace berm
