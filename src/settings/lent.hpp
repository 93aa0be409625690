#pragma once

// Where a rig keeps what a laptop has lent to its tasks, and how a setting finds it there.

#include "base/host.hpp"
#include "settings/settings_file.hpp"

namespace berm {

// All that one laptop has lent. It is kept apart from the mirrors, so no task gets a file that it did not name.
//   home, settings      the laptop's home folder, and the values of its config.toml
//   files/ITEM/PATH     one named file or folder, at the laptop's own path
//   contexts/DIGEST     what an agent reads
//   loans/NAME/         what one start was lent: lists of `items` and `variables`, and each agent's context
class Shelf {
public:
    // `root` is the laptop's folder on the rig.
    explicit Shelf(Path root) : root_(std::move(root)) {}
    // The shelf of the laptop whose mirror, loan or lent file is at this path.
    static std::optional<Shelf> around(const Host& host, const Path& path);

    [[nodiscard]] Path folder() const { return root_ / name; }
    [[nodiscard]] Path on_rig(const Path& laptops) const { return root_ / laptops.normal().relative_to("/"); }
    [[nodiscard]] Path on_laptop(const Path& rigs) const;
    [[nodiscard]] Path home() const;
    [[nodiscard]] Path item(const std::string& item) const { return folder() / "files" / item; }
    [[nodiscard]] Path context(const std::string& digest) const { return folder() / "contexts" / digest; }
    [[nodiscard]] Path loan(const std::string& loan) const { return folder() / "loans" / loan; }

    // The value that a setting has on the rig, given the one with the laptop's absolute path.
    [[nodiscard]] std::string value_for(const SettingSpec& spec, const std::string& value) const;
    [[nodiscard]] Result<std::vector<SettingValue>> settings() const;
    // Each of the `values` is an option's name, its value and its source.
    [[nodiscard]] Result<> keep_settings(const Path& home, const Strings& values) const;

    static constexpr const char* name = ".berm-lent";

private:
    Path root_;
};

// Each laptop has a folder in this one.
inline Path laptops_folder(const Host& host) {
    return host.data / "laptops";
}

// The file or folder that a value has the laptop lend, if any.
std::optional<Path> path_to_lend(const SettingSpec& spec, const std::string& value);
std::string item_for(const SettingSpec& spec, const Path& on_laptop);
std::string item_for_git_hooks(const Path& checkout_on_laptop);

// A path on a shelf.
struct LentPath {
    Shelf shelf;
    std::string item;
    Path on_laptop;

    static std::optional<LentPath> of(const Path& path);
    // Of a folder in the project, what git does not have: the laptop's paths, each ended by a NUL.
    [[nodiscard]] Path ignored_list() const { return shelf.item(item) / Shelf::name / "ignored"; }
};

// The laptop's keys and variables are only ever in the memory of the call's worker, and of its forks.
void hold_lent_value(const std::string& name, const std::string& value);
// `what` names it for the user.
Result<std::string> lent_value(const std::string& name, std::string_view what);
// A variable that the user has named: the laptop's if it was lent, and otherwise this machine's. `loan` may be empty.
Result<std::optional<std::string>> named_variable(const Path& loan, const std::string& name);

}  // namespace berm
