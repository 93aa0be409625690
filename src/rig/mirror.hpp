#pragma once

// The rig's copy of one checkout of the laptop's, at the same path beneath the laptop's folder. It is an ordinary
// repository, so every command works in it as it would on the laptop. Its tasks' branches are its own; all else follows
// the laptop.

#include "remote/manifest.hpp"
#include "remote/parcel.hpp"

namespace berm::rig {

class Mirror {
public:
    // `place` has the laptop's paths.
    Mirror(Path root, const protocol::RepositoryPlace& place);

    [[nodiscard]] const Path& top() const { return place_.top; }
    [[nodiscard]] bool is_checked_out() const { return exists(top() / ".git"); }
    [[nodiscard]] remote::Manifest held() const { return remote::Manifest::load(own_file("manifest")); }
    // The laptop's project was at `old_top` before.
    [[nodiscard]] Result<> follow_move(const Path& old_top) const;

    // Makes the folders, and waits until no command is reading the checkout.
    [[nodiscard]] Result<Fd> lock() const;
    // Under the lock. If this is cut short, the next update makes it good.
    [[nodiscard]] Result<> update(const remote::Manifest& wanted, const remote::ParcelFiles& parcel) const;
    // The user's git filters that the project uses and the rig lacks.
    [[nodiscard]] Result<Strings> lacking_filters() const;
    // Removes the repository with all its checkouts, unless it has tasks. `data` is berm's folder.
    [[nodiscard]] Result<> remove(const Path& data) const;

private:
    [[nodiscard]] Path own_file(std::string_view name) const;
    [[nodiscard]] Result<> write_git_files(const remote::Manifest& wanted, const std::string& filters) const;
    [[nodiscard]] Result<> remove_old_submodules(const remote::Manifest& wanted) const;
    [[nodiscard]] Result<> check_out(const Repository& repository, const remote::Manifest& wanted,
                                     const std::string& filters) const;

    Path root_;
    protocol::RepositoryPlace place_;  // on the rig
    remote::CheckoutNames names_;
};

}  // namespace berm::rig
