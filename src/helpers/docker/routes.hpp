#pragma once

// The requests of Docker's API that a task may make. There are no others.

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::docker {

// An error's code may be one of these.
namespace status {
constexpr int bad_request = 400;
constexpr int forbidden = 403;
constexpr int not_found = 404;
constexpr int conflict = 409;
constexpr int failed = 500;
}  // namespace status

template <class... Args>
Failure reject(int code, fmt::format_string<Args...> format, Args&&... args) {
    return Failure(Error{fmt::format(format, std::forward<Args>(args)...), code});
}

enum class Action : std::uint8_t {
    pass,  // the request names nothing, and shows nothing of the host's
    info,
    list_images,
    inspect_image,
    pull,
    build,
    tag_image,
    remove_image,
    events,
    take_sandbox_helper,
    list_containers,
    create,
    inspect,
    start,
    stop,
    rename,
    wait,
    remove,
    attach,
    pass_to_container,
    create_exec,
    start_exec,
    inspect_exec,
    pass_to_exec,
    list_networks,
    create_network,
    inspect_network,
    remove_network,
    connect,
    disconnect,
    create_volume,
    list_volumes,
    inspect_volume,
    remove_volume,
};

struct Call {
    Action action{};
    std::string method;
    std::string version;                       // "1.41", or empty
    std::string pattern;                       // "/containers/*/logs"
    std::string object;                        // what stands for the '*'
    std::map<std::string, std::string> query;  // only the route's own names, decoded

    static Result<Call> parse(std::string_view method, std::string_view target);

    [[nodiscard]] std::string value_of(const std::string& name) const;
    [[nodiscard]] bool is_on(const std::string& name) const;
    // The target written anew for the engine, with `id` in the object's place.
    [[nodiscard]] std::string target(std::string_view id = {}) const;
};

// Docker's rule for the name of a container or a volume.
Result<> check_name(std::string_view name);
// Takes an image's name or its id.
Result<> check_image(std::string_view image);

}  // namespace berm::docker
