#pragma once

// What berm-inspect makes of a Dockerfile, and where berm and berm-build meet in a build's sandbox.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Only the stages that the target needs count.
struct DockerfileReading {
    std::string text;  // for the builder, with stand_in_for_base(N) in place of each image
    Strings bases;     // the images that it starts from, copies from or mounts
    Strings sources;   // patterns in the context that cover all that it can read there; "" is the whole context
};

inline std::string stand_in_for_base(std::size_t number) {
    return fmt::format("localhost/base-{}", number);
}

namespace build_places {
constexpr const char* program = "/.berm/programs/berm-build";
constexpr const char* job = "/etc/berm-build/job.json";
constexpr const char* dockerfile = "/etc/berm-build/Dockerfile";
// An OCI layout, relative to the home.
constexpr const char* result = "image";

inline Path files_of_base(std::size_t number) {
    return fmt::format("/.berm/bases/{}", number);
}
inline Path config_of_base(std::size_t number) {
    return fmt::format("/etc/berm-build/base-{}.json", number);
}
}  // namespace build_places

}  // namespace berm
