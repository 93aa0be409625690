#pragma once

// Where each setting comes from: the defaults, the user's file, on a rig the laptop's, the project's, and then the
// command line.

#include "base/host.hpp"
#include "protocol/compose.hpp"
#include "settings/devcontainer.hpp"
#include "settings/lent.hpp"

namespace berm {

constexpr const char* project_file_name = "berm.toml";

struct ProjectFile {
    std::string text;
    bool trusted = false;
    Author author = trusted ? Author::user : Author::stranger;  // `berm trust` tries a stranger's text as if trusted
};

struct Configuration {
    Settings settings;
    std::vector<SettingValue> values;    // the values in force, in order
    std::vector<SettingValue> left_out;  // the project's, until it is trusted
    std::vector<SettingValue> absent;    // those that name an optional path, which does not exist
    Strings left_to_rig;                 // the keys of the laptop's file that describe a machine
    std::optional<Shelf> shelf;          // of the laptop whose project or task this is
    Path loan;                           // as in `settings`, but also for setup and clean rooms
    Options from_files;
    Strings notices;
    std::optional<Devcontainer> devcontainer;  // the parts of it that are in force
    std::optional<Composition> composition;
    // Why no sandbox can start. Commands that start none are not held up.
    std::optional<Error> obstacle;

    static Result<Configuration> load(const Host& host, const Path& project, const std::optional<ProjectFile>& file,
                                      const Options& typed);
    // A devcontainer comes before every other source.
    void add_devcontainer(Devcontainer found);
};

// The limits that hold where no setting gives one. `data` is berm's folder.
Bytes usual_memory();
Result<Bytes> usual_disk(const Path& data);

}  // namespace berm
