#pragma once

// The user's git configuration, and how much of it may run on the host. A repository's own file is not trusted to name
// programs: that file may have come in an archive with the repository.

#include <set>

#include "boundary/git/git.hpp"

namespace berm {

class GitConfig {
public:
    struct Entry {
        std::string key;
        std::string value;
        bool trusted = false;
    };

    // Takes the output of `git config --list --show-scope -z`.
    explicit GitConfig(std::string_view listing);

    [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
    [[nodiscard]] std::optional<std::string> get(std::string_view key) const;
    [[nodiscard]] std::optional<std::string> get_trusted(std::string_view key) const;
    [[nodiscard]] bool is_true(std::string_view key) const;
    [[nodiscard]] bool is_partial_clone() const;

    // Every filter that is configured, and those of them that may not run.
    [[nodiscard]] const std::set<std::string>& filters() const { return filters_; }
    [[nodiscard]] const std::set<std::string>& blocked_filters() const { return blocked_filters_; }
    [[nodiscard]] bool has_lfs() const { return filters_.contains("lfs") && !blocked_filters_.contains("lfs"); }

    // Overrides that keep git from running hooks, monitors, merge drivers and the repository's own programs.
    [[nodiscard]] GitSettings safe_settings() const;

private:
    std::vector<Entry> entries_;
    std::set<std::string> filters_;
    std::set<std::string> blocked_filters_;
};

// "filter.lfs.clean" has the section "filter", the name "lfs" and the field "clean".
struct ConfigKey {
    explicit ConfigKey(std::string_view key);
    std::string_view section;
    std::string_view name;
    std::string_view field;
};

// Where git looks for the user's "ignore" or "attributes", given the setting that can name another file.
Path personal_git_file(const std::optional<std::string>& configured, const char* usual_name);

// A URL without its password, token or query.
std::string without_credentials(std::string_view url);

}  // namespace berm
