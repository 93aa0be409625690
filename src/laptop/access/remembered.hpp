#pragma once

// Short lists that the laptop keeps for one rig, and that several berms may change at once.

#include "base/host.hpp"
#include "base/text.hpp"

namespace berm::laptop {

class Remembered {
public:
    Remembered(const Host& host, std::string_view kind, const std::string& rig);
    // The rigs whose list of this kind has the line.
    static Strings rigs_with(const Host& host, std::string_view kind, std::string_view line);

    [[nodiscard]] Strings lines() const;
    // Only the latest few hundred lines are kept.
    Result<> change(const std::function<void(Strings&)>& edit) const;

private:
    std::string rig_;
    Path file_;  // its first line is the rig's name
};

}  // namespace berm::laptop
