#pragma once

// The names of container images, and checks of other names that berm hands to engines and clusters.

#include "base/hosts.hpp"
#include "base/path.hpp"

namespace berm {

// As a registry or an engine knows an image: [HOST[:PORT]/]PATH[:TAG][@sha256:DIGEST].
struct ImageName {
    std::string registry;  // docker.io where none is given
    std::string repository;
    std::string tag;
    std::string digest;

    static Result<ImageName> parse(std::string_view text);
    // In full. A digest takes the tag's place.
    [[nodiscard]] std::string str() const;
    [[nodiscard]] Result<Endpoint> server() const;
};

// What --image takes.
struct ImageSource {
    enum class Kind : std::uint8_t { anywhere, registry, docker, podman, file };
    Kind kind{};
    std::string name;  // as it was typed; for a file, the tag within it, if any
    Path path;         // an OCI layout, or an archive

    static Result<ImageSource> parse(std::string_view text);
};

// Makes a file source's relative path absolute from `base`. Any other source is returned as it is.
std::string anchored_image(const std::string& source, const Path& base);

// As images and Kubernetes name it: "amd64" or "arm64", say.
std::string this_architecture();

bool is_sha256(std::string_view digest);
// Accepts a package's or a runtime's name only if no program would take it for an option or a path.
Result<> check_plain_name(std::string_view name);
// Accepts a name that Kubernetes takes for an object.
Result<> check_object_name(std::string_view name);

}  // namespace berm
