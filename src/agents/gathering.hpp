#pragma once

// The steps that gather what an agent reads on the host, and what they share.

#include "agents/user_files.hpp"
#include "boundary/helper/helper.hpp"
#include "protocol/inspect_messages.hpp"

namespace berm::agents {

// Has berm-inspect parse files, since a project or a plugin may have written them. The helper starts at the first use.
class FileReader {
public:
    using Form = protocol::ReadAgentFile::Form;

    Result<protocol::Mentions> mentions_in(Form form, std::string text);
    // Each entry has a key and at least one value. The settings of a Markdown file are the hooks in its header.
    Result<std::vector<TomlEntry>> settings_in(const Path& file);

private:
    Result<> start();

    std::optional<Helper<protocol::InspectLink>> helper_;
};

// The text of a regular file of up to 1M, and otherwise none.
std::string small_text_of(const Path& file);

// A file that may list hooks.
struct HookFile {
    Place place;
    Namer author = Namer::user;
    Json* written = nullptr;      // the settings that the sandbox gets, where berm writes them
    std::optional<Place> plugin;  // its folder
    bool is_left_out = false;
};

struct Gathering {
    Gathering(AgentSetup& agent_setup, const ProjectView& project_view)
        : setup(agent_setup), view(project_view), files(agent_setup, project_view) {}

    AgentSetup& setup;
    const ProjectView& view;
    UserFiles files;
    FileReader reader;
    std::set<std::string> enabled_plugins;
    std::set<Path> followed;  // the instructions whose imports have been brought
    Strings unmet_guards;     // each is a whole error

    // The folders from the project's top down to where the task starts.
    [[nodiscard]] std::vector<Path> project_folders() const;
};

// In instructions.cpp.
Result<> bring_own_instructions(Gathering& gathering, const std::string& rules);
Result<> bring_project_instructions(Gathering& gathering);
Result<> bring_reading_list(Gathering& gathering);
// In hooks.cpp. `entries` are those of the file.
Result<> bring_hooks(Gathering& gathering, const HookFile& file, const std::vector<TomlEntry>& entries);
// For skills, commands and subagents that have been brought.
Result<> bring_header_hooks(Gathering& gathering, const std::vector<Place>& files, Namer namer,
                            const std::optional<Place>& plugin = {});
// In plugins.cpp.
Result<> bring_plugins(Gathering& gathering);

}  // namespace berm::agents
