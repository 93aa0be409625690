#pragma once

// Knows the files that an editor, a package manager or an agent runs or obeys without being asked to.

#include <array>
#include <cstdint>
#include <optional>

#include "base/path.hpp"

namespace berm::review {

struct AutoRun {
    enum class By : std::uint8_t {
        installing,
        git_hook,
        editor,
        shell,
        agent_settings,
        agent_instructions,
        berm,
        interpreter
    };
    By by{};
    std::string_view words;  // a whole clause: "direnv runs it when a shell enters the folder"
};

// Judges by the path alone, at any depth. A manifest such as package.json is not listed, since only some keys run.
std::optional<AutoRun> runs_by_itself(const Path& path);

// Whether a folder of this name, such as ".vscode", is one in which such files are looked for.
bool holds_what_runs(std::string_view folder_name);

// The scripts of a package.json that npm, pnpm or yarn runs on installing, packing or publishing.
inline constexpr std::array<std::string_view, 17> npm_lifecycle_scripts{
    "preinstall",     "install",      "postinstall", "preprepare",    "prepare",           "postprepare",
    "prepublish",     "prepack",      "postpack",    "publish",       "postpublish",       "dependencies",
    "prepublishOnly", "preuninstall", "uninstall",   "postuninstall", "pnpm:devPreinstall"};

}  // namespace berm::review
