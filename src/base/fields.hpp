#pragma once

#include <tuple>

// Lists the members of a struct that go on the wire.
#define BERM_FIELDS(...)                \
    auto fields() {                     \
        return std::tie(__VA_ARGS__);   \
    }                                   \
    [[nodiscard]] auto fields() const { \
        return std::tie(__VA_ARGS__);   \
    }
