#pragma once

#include "base/process.hpp"

namespace berm::oci {

// The `docker` program, held to the daemon at one socket and to none of the user's settings, which may name a proxy
// with its password.
class DockerClient {
public:
    static Result<DockerClient> find();
    static Result<DockerClient> at(const Path& socket);

    [[nodiscard]] const Path& socket() const { return socket_; }
    [[nodiscard]] Invocation call(const Strings& arguments) const;
    // Gives its output.
    [[nodiscard]] Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;

private:
    Path program_;
    Path socket_;
};

}  // namespace berm::oci
