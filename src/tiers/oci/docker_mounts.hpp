#pragma once

// Turns a sandbox's root into Docker's arguments. The daemon mounts as root, and would follow any link and make any
// missing mount point, so neither is left to the daemon.

#include "boundary/sandbox/root.hpp"

namespace berm::oci {

struct DockerMounts {
    Strings arguments;
    Path links;  // a folder with the root's own links, which only an image can hold
};

// `folder` takes the files that the mounts need. `nonrecursive` gives the client's word for a bind without the mounts
// beneath it.
Result<DockerMounts> mounts_for_docker(const confine::Root& root, const Path& folder,
                                       const std::function<std::string()>& nonrecursive);

// The argument for a volume that is an overlay, with these options.
std::string overlay_volume(const Path& target, const std::string& options);

}  // namespace berm::oci
