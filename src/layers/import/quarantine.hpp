#pragma once

// Holds a task's objects apart from the user's until they are checked. Here git sees only those and what the sandbox
// was given, so a commit cannot refer to an object that only the host has, such as a stash.

#include "boundary/import/pack_checker.hpp"
#include "layers/import/context.hpp"

namespace berm {

class Quarantine {
public:
    explicit Quarantine(const ImportContext& context);

    // Starts the helper for the next `admit`, which can then confine itself while the collector works.
    Result<> get_ready();

    enum class Holds : std::uint8_t { commits, loose_files, tags };
    // Takes commits and all beneath them from the collector, checks them strictly, and copies them to the user's
    // repository. If a check fails, the error's code is `work_refused`.
    Result<> admit(const std::vector<ObjectId>& tips, Holds holds = Holds::commits,
                   protocol::Reliance reliance = protocol::Reliance::objects);
    // Whether the sandbox was given this commit.
    [[nodiscard]] Result<bool> was_given(const ObjectId& commit) const;
    // The tips of what was given or admitted.
    [[nodiscard]] const Strings& known() const { return known_; }

private:
    // The user's filters that a sandbox lacks.
    [[nodiscard]] std::set<std::string> missing_filters() const;
    Result<> refuse_unfiltered(const Strings& written) const;

    const ImportContext& context_;
    std::vector<Path> object_folders_;  // of what is known
    Strings known_;
    int rounds_ = 0;
    std::optional<PackChecker> next_checker_;
};

}  // namespace berm
