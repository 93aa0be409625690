#pragma once

#include "config/devcontainer.hpp"
#include "config/host.hpp"
#include "config/keys.hpp"
#include "config/options.hpp"

// Built-in defaults, then the user's file, then the project's, then the command line.
namespace berm {

constexpr const char* project_file_name = "berm.toml";

// One value of a key.
struct Setting {
    const Key* key = nullptr;
    std::string value;
    std::string source;  // "berm.toml:3", or "the command line"
    bool trusted = true;

    // As it is written in a file.
    [[nodiscard]] std::string str() const;
};

// Errors give the file, the line, and for an unknown key the nearest real one.
Result<std::vector<Setting>> parse_settings(std::string_view text, std::string_view file_name);

struct ProjectFile {
    std::string text;
    bool trusted = false;
};

struct Configuration {
    std::vector<Setting> settings;  // those that hold, in order
    std::vector<Setting> left_out;  // the project's, until it is trusted
    Options from_files;
    Options options;  // and the command line's after them
    Strings notices;
    std::optional<Devcontainer> devcontainer;  // as far as it holds
    // Why no sandbox can start. Commands that start none are not held up by it.
    std::optional<Error> obstacle;

    // The command line alone.
    static Configuration of(const Options& typed);
    // It comes before every other source.
    void add_devcontainer(Devcontainer found);
    static Result<Configuration> load(const Host& host, const Path& project, const std::optional<ProjectFile>& file,
                                      const Options& typed);
};

}  // namespace berm
