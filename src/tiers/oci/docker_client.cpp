#include "tiers/oci/docker_client.hpp"

#include "boundary/git/git.hpp"
#include "engine/claim.hpp"
#include "tiers/last_lines.hpp"
#include "tiers/oci/container.hpp"

namespace berm::oci {

Result<DockerClient> DockerClient::find() {
    TRY(find_engine("docker", "Docker (the package docker.io)"));
    return at(TRY(engine::find_engine_socket(engine::Engines::docker)));
}

Result<DockerClient> DockerClient::at(const Path& socket) {
    DockerClient client;
    // Not resolved, since a snap's program is a link that goes by its name.
    client.program_ = find_program("docker", safe_search_path()).value_or("docker");
    client.socket_ = socket;
    return client;
}

Invocation DockerClient::call(const Strings& arguments) const {
    Invocation invocation{{program_.str()},
                          {"DOCKER_HOST=unix://" + socket_.str(), "DOCKER_CONFIG=/nonexistent", "PATH=/usr/bin:/bin"},
                          "/"};
    append(invocation.arguments, arguments);
    return invocation;
}

Result<std::string> DockerClient::run(const Strings& arguments, std::string_view input) const {
    auto ran = TRY(TRY(Capture::start(call(arguments), TRY(input_of(input)))).finish());
    if (ran.status == 0) return std::move(ran.output);
    return fail("`docker {}` failed: {}", arguments.front(), last_lines(ran.errors));
}

}  // namespace berm::oci
