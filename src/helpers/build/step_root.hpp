#pragma once

// The root of one RUN step: the image so far, with the mounts that Buildah asks for and the sandbox's own devices.

#include "base/fd.hpp"
#include "base/json.hpp"
#include "base/path.hpp"

namespace berm::build {

constexpr const char* sudo_in_step = "/.berm/bin/sudo";

// The places that were made for mounts go with this object, so none stays in the image.
class StepRoot {
public:
    StepRoot() = default;
    StepRoot(const StepRoot&) = delete;
    StepRoot& operator=(const StepRoot&) = delete;
    ~StepRoot();

    // Moves this process into the root that an OCI runtime's configuration describes, with no way back.
    Result<> enter(const Json& spec);

private:
    Result<Fd> make_place(const Path& target, bool is_file);
    Result<> bind(const Path& source, const Path& target, bool is_read_only = false);
    Result<> add(const Json& wanted);

    Fd top_;
    bool is_entered_ = false;
    std::vector<Path> made_;
    std::vector<Path> mounted_;
};

}  // namespace berm::build
