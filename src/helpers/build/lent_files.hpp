#pragma once

// What an image holds only while a RUN step runs: the gateway's authority, and a setting for apt.

#include "base/path.hpp"

namespace berm::build {

// As PEM. Empty where the gateway opens no TLS.
std::string gateways_authority();

// Variables do not pass `su -`, and apt and wget read none. These are plain files, since a step that installs
// ca-certificates could not replace a mount. This process must be in the step's root.
class LentFiles {
public:
    explicit LentFiles(std::string authority);
    LentFiles(const LentFiles&) = delete;
    LentFiles& operator=(const LentFiles&) = delete;
    ~LentFiles();

private:
    void lend(const Path& file, std::string_view content);

    std::string authority_;
    std::vector<Path> made_;
};

}  // namespace berm::build
