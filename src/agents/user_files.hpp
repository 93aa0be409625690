#pragma once

// Puts files of the host where an agent looks for them in its sandbox. Every such file passes the checks here.

#include <set>

#include "agents/agent_setup.hpp"
#include "agents/project_view.hpp"

namespace berm::agents {

// Both paths are absolute.
struct Place {
    Path on_host;
    Path inside;

    Place operator/(const Path& name) const { return {on_host / name, (inside / name).normal()}; }
    [[nodiscard]] Place parent() const { return {on_host.parent(), inside.parent()}; }
};

// Who names a path. An ignored file of the project may name others, but only the user may name a path outside it.
enum class Namer : std::uint8_t { user, ignored_file, project };

enum class Fate : std::uint8_t {
    wanted,  // nothing stands in its way, and it is not inside yet
    absent,  // from the host too
    inside,
    redacted,
    secret,
    hidden,
    untrusted,
    odd,
    too_much
};

// How closely a file is looked at. A file that a hook or an import merely names may be anything of the user's.
enum class FileKind : std::uint8_t { listed, imported, script, data };

bool has_script_ending(const Path& path);

class UserFiles {
public:
    UserFiles(AgentSetup& setup, const ProjectView& view);

    [[nodiscard]] Place in_home(const Path& path) const;
    [[nodiscard]] Place as_on_host(const Path& path) const;
    // What a pattern in the home stands for. A path without a "*" stands for itself.
    [[nodiscard]] std::vector<Path> matches_in_home(const Path& pattern) const;

    // What would become of a path, short of reading it.
    [[nodiscard]] Fate judge(const Place& place, Namer namer, FileKind kind = FileKind::listed) const;
    // Who speaks in a file that `namer` led to.
    [[nodiscard]] Namer author_of(const Place& place, Namer namer) const;
    // Where a file must go. A link that the sandbox has already lacks only what it leads to.
    [[nodiscard]] Place behind_links(Place place) const;
    [[nodiscard]] bool is_shown(const Path& path) const;
    [[nodiscard]] bool is_ignored(const Path& path) const;

    Fate bring(const Place& place, Namer namer, FileKind kind);
    // Brings a file or a whole folder, and returns the files that are then inside.
    std::vector<Place> bring_all(const Place& place, Namer namer);
    // Keeps `bring` from a path that the caller writes, or leaves out.
    void reserve(const Path& inside, Fate fate = Fate::inside) { fates_[inside] = fate; }
    // A file's text without what looks like a secret.
    std::string clean_text_of(const Place& place);

    // Names something in the summary, unless it is inside or absent.
    void note(Fate fate, const std::string& name);
    void note(Fate fate, const Place& place);
    [[nodiscard]] std::string name_of(const Place& place) const;
    void report() const;

private:
    [[nodiscard]] bool is_private(const Path& real, FileKind kind) const;
    Fate copy(const Place& place, FileKind kind);
    void walk(const Place& place, Namer namer, std::vector<Path>& entered, std::vector<Place>& found);

    AgentSetup& setup_;
    const ProjectView& view_;
    std::map<Path, Fate> fates_;  // by the path inside
    std::map<Fate, Strings> left_out_;
    std::size_t visited_ = 0;
    std::size_t entries_ = 0;
    std::size_t bytes_ = 0;
};

}  // namespace berm::agents
