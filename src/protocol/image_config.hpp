#pragma once

// What an image says of how it is to be run.

#include "base/loop.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace berm {

// A value that is not given comes from the image, or else is Docker's default.
struct HealthCheck {
    std::optional<Strings> command;  // a program and its arguments; an empty list turns the check off
    std::optional<Duration> interval;
    std::optional<Duration> timeout;
    std::optional<Duration> start_period;
    std::optional<std::uint32_t> retries;
};

struct ImageConfig {
    Strings environment;  // NAME=VALUE
    Strings entry_point;
    Strings command;
    std::string user;
    std::string directory;
    std::vector<Port> ports;  // TCP only
    Strings volumes;
    HealthCheck health;
    std::string stop_signal;
    std::string devcontainer_metadata;  // the label of that name, as JSON
};

}  // namespace berm
