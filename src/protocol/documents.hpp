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

// What berm takes from a devcontainer.json. Nothing in it opens the host, trusted or not.
struct Devcontainer {
    Path file;  // relative to the project
    std::string image;
    std::optional<ImageBuild> build;  // without the Dockerfile's text
    Strings environment;              // NAME=VALUE, in order; ${containerEnv:NAME} is still in them
    std::string setup;
    Strings ports;
    std::vector<Path> compose_files;  // relative to the project
    std::string compose_service;      // the one whose place the task takes
    std::optional<Strings> run_services;
    Strings refused;
    Strings unsupported;
    Strings needs_trust;
    bool is_trusted = false;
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
