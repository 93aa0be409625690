#pragma once

// The hop between berm and berm-inspect. A helper serves one request.

#include "protocol/agent_file_messages.hpp"
#include "protocol/build_job.hpp"
#include "protocol/compose.hpp"
#include "protocol/link.hpp"

namespace berm::protocol {

struct ParseToml {  // answered by TomlEntries
    std::string text;
    std::string file_name;
};
struct TomlEntries {
    std::vector<TomlEntry> entries;
};

struct ParseDevcontainer {  // answered by Devcontainer
    std::string text;
    Path file;
    Path project;
    std::string lock;  // the text of its devcontainer-lock.json
};

struct ParseImageLabel {  // answered by Devcontainer
    std::string text;
    Path project;
};
struct ParseFeature {  // answered by Feature
    std::string text;
    Path devcontainer;  // the file that asked for it
    Path project;
};

// What the user's machine has, since the helper sees only the project.
struct InstalledTools {
    Strings programs;
    Strings gradle_distributions;
    Strings uv_pythons;
};
struct DetectStacks {  // answered by StarterFile
    Path project;
    InstalledTools installed;
};

// Answered by ImageManifest. Before that, the helper may send each Blob that it wants, and gets its Content.
struct FindManifest {
    std::string text;
    std::string tag;
    bool is_saved = false;  // the text is the manifest.json of `docker save`
};
struct ParseImageConfig {  // answered by ImageConfig
    std::string text;
};

struct ParseComposition {  // answered by Composition
    std::string text;      // what `docker compose config` printed
    Path project;
    Path copy;  // Compose's paths begin with this, before the project's own
    std::string task_service;
    std::optional<Strings> run_services;
};

struct ParseDockerfile {  // answered by DockerfileReading
    std::string text;
    Strings arguments;
    std::string target;
};

struct ParseSteps {  // answered by StepList
    std::string text;
    std::string file_name;
};

using ToInspect =
    std::variant<ParseToml, ParseDevcontainer, DetectStacks, FindManifest, Content, ParseImageConfig, ParseImageLabel,
                 ParseFeature, ReadAgentFile, ParseSteps, ParseDockerfile, ParseComposition>;
using FromInspect = std::variant<Hello, Failed, TomlEntries, Devcontainer, StarterFile, Blob, ImageManifest,
                                 ImageConfig, Feature, Mentions, StepList, DockerfileReading, Composition>;
template <>
inline constexpr std::size_t largest_frame_of<ToInspect> = 8 * largest_frame;
template <>
inline constexpr std::size_t largest_frame_of<FromInspect> = 8 * largest_frame;
using InspectLink = Link<ToInspect, FromInspect>;

}  // namespace berm::protocol
