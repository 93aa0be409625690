#pragma once

// The order in which a devcontainer's features are installed, as the specification has it.

#include <map>

#include "protocol/documents.hpp"

namespace berm::devcontainer {

struct QueuedFeature {
    std::string id;
    Path files;  // named by their digest
    Feature about;
    std::map<std::string, std::string> options;  // with the defaults
    std::vector<std::size_t> needs;              // the places of its `dependsOn` in the queue
};

// `preferred` is `overrideFeatureInstallOrder`. A circle is an error.
Result<std::vector<QueuedFeature>> in_install_order(const std::vector<QueuedFeature>& queue, const Strings& preferred);

}  // namespace berm::devcontainer
