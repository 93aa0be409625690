#pragma once

// Has berm-inspect read a stranger's files, and checks its answers as far as berm relies on them.

#include "protocol/inspect_messages.hpp"

namespace berm {

Result<std::vector<TomlEntry>> inspect_toml(const std::string& text, const std::string& file_name);
// No path in the answer leaves the project, and its image is a name.
Result<Devcontainer> inspect_devcontainer(const std::string& text, const Path& file, const Path& project,
                                          const std::string& lock);
// The same holds for each service in the answer.
Result<Composition> inspect_composition(const protocol::ParseComposition& request);
// The caller must check the text before it trusts it.
Result<Devcontainer> inspect_image_label(const std::string& text, const Path& project);
Result<Feature> inspect_feature(const std::string& text, const Path& devcontainer, const Path& project);
// What this machine has, which decides what a project's setup must fetch.
protocol::InstalledTools installed_tools(const Path& home);
Result<StarterFile> inspect_stacks(const Path& project, const protocol::InstalledTools& installed);
// `read` gives a document that a list names. The caller checks each blob's place and digest.
Result<ImageManifest> inspect_manifest(const protocol::FindManifest& list,
                                       const std::function<Result<std::string>(const Blob&)>& read);
// The caller must take each base as a mere name.
Result<DockerfileReading> inspect_dockerfile(const protocol::ParseDockerfile& file);
Result<StepList> inspect_steps(const std::string& text, const std::string& file_name);
Result<ImageConfig> inspect_image_config(const std::string& config);

}  // namespace berm
