#pragma once

// Finds which images and files a Dockerfile needs, and writes it anew for a builder that can fetch no image.

#include "protocol/build_job.hpp"

namespace berm::inspect {

// `arguments` are NAME=VALUE. An empty `target` is the last stage.
Result<DockerfileReading> read_dockerfile(std::string_view text, const Strings& arguments, const std::string& target);

}  // namespace berm::inspect
