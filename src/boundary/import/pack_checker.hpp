#pragma once

// Has berm-quarantine check a task's pack. Until that check has passed, no git outside that helper reads the pack.

#include "boundary/git/git.hpp"
#include "boundary/helper/helper.hpp"
#include "protocol/quarantine_messages.hpp"

namespace berm {

class PackChecker {
public:
    // Makes a bare repository in `folder`, which can read only its own objects and the `borrowed` ones. `sample` says
    // which hash to use, and `shallow` is the user's list of commits without parents.
    static Result<PackChecker> start(const ShownGit& git, const Path& folder, const std::vector<Path>& borrowed,
                                     const ObjectId& sample, const std::string& shallow);

    [[nodiscard]] Path objects() const { return folder_ / "objects"; }
    // Where the pack must be put. Its index appears beside it.
    [[nodiscard]] Path pack() const { return objects() / "pack/pack-new.pack"; }
    // A pack that git or the limits refuse gives an error with the code `work_refused`. A full disk or a helper that
    // died gives another code.
    [[nodiscard]] Result<protocol::PackChecked> check(const protocol::CheckPack& request,
                                                      const Meanwhile& meanwhile = {}) const;

private:
    PackChecker(Helper<protocol::QuarantineLink> helper, Path folder)
        : helper_(std::move(helper)), folder_(std::move(folder)) {}

    Helper<protocol::QuarantineLink> helper_;
    Path folder_;
};

}  // namespace berm
