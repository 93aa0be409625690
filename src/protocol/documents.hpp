#pragma once

// What berm-inspect makes of a stranger's files: TOML, a devcontainer.json, a project's stack, a plan and an image's
// manifest.

#include "base/path.hpp"
#include "protocol/image_config.hpp"

namespace berm {

// One key of a TOML file. A table is an entry only where it is empty.
struct TomlEntry {
    enum class Kind : std::uint8_t { text, number, boolean, table, other };
    struct Value {
        Kind kind{};
        std::string text;
        std::uint32_t line = 0;
    };
    Strings key;  // with the tables that it is in
    std::uint32_t line = 0;
    bool is_list = false;
    std::vector<Value> values;

    [[nodiscard]] Strings texts() const {
        Strings all;
        for (const auto& value : values) all.push_back(value.text);
        return all;
    }
    [[nodiscard]] std::string text() const { return values.empty() ? "" : values.front().text; }
};

struct ImageBuild {
    Path dockerfile;   // relative to the project
    std::string text;  // of the Dockerfile, as the user trusted it
    Path context;
    Strings arguments;  // NAME=VALUE
    std::string target;
};

// One entry of `features`, or of a feature's `dependsOn`.
struct FeatureWish {
    std::string id;   // a name in a registry, an https URL, or "./FOLDER" from the project's top
    Strings options;  // VARIABLE=VALUE, as install.sh gets them

    [[nodiscard]] bool is_local() const { return id.starts_with("./"); }
    [[nodiscard]] bool is_url() const { return !is_local() && mentions(id, "://"); }
};

// What berm takes from a devcontainer-feature.json.
struct Feature {
    Strings names;        // its id and its `legacyIds`, without a registry
    Strings defaults;     // VARIABLE=VALUE
    Strings environment;  // NAME=VALUE; ${NAME} is still in them
    std::vector<FeatureWish> depends_on;
    Strings installs_after;
    std::string metadata;     // its entry for an image's `devcontainer.metadata` label
    bool needs_host = false;  // it is of no use without privilege or the Docker socket
};

struct LifecycleCommand {
    enum class Stage : std::uint8_t { on_create, update_content, post_create, post_start };
    Stage stage{};
    std::string text;  // for a shell
};

// What berm takes from a devcontainer.json, or from an image's label. Nothing in it opens the host, trusted or not.
struct Devcontainer {
    Path file;  // relative to the project
    std::string image;
    std::optional<ImageBuild> build;         // without the Dockerfile's text
    Strings environment;                     // NAME=VALUE, in order; ${containerEnv:NAME} is still in them
    std::vector<LifecycleCommand> commands;  // in the order of their stages
    std::string setup;                       // the create commands as one, where they are the setup command in force
    std::string remote_user;
    std::string container_user;
    Path workspace_folder;      // where other tools put the project
    std::vector<Path> volumes;  // folders that other tools make for `mounts`
    std::vector<FeatureWish> features;
    Strings feature_order;
    Strings feature_pins;  // "ID DIGEST", from devcontainer-lock.json
    Strings ports;
    std::vector<Path> compose_files;  // relative to the project
    std::string compose_service;      // the one whose place the task takes
    std::optional<Strings> run_services;
    Strings refused;
    Strings unsupported;
    Strings needs_trust;
    bool is_trusted = false;
    bool has_image_metadata = false;  // its image's label has been merged into it
};

struct StarterFile {
    Strings stacks;  // those that were found
    std::string text;
    Strings families;
    std::string setup;
    Strings notices;  // what the user should know of it, such as a program that is not installed
};

struct StepList {
    struct Step {
        std::string prompt;
        std::string verify;             // the step's own command, if any
        bool has_loose_verify = false;  // a line starts with "Verify:", yet names no command
    };
    std::vector<Step> steps;
    std::string context;       // the prose beside the list
    std::uint32_t ticked = 0;  // items that are done already
};

struct Blob {
    Path path;        // in its layout or archive
    Strings digests;  // the blob must have one of these
    std::uint64_t size = 0;
};

struct ImageManifest {
    Blob config;
    std::vector<Blob> layers;  // lowest first
};

}  // namespace berm
