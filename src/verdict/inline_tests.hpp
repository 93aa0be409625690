#pragma once

// Cuts a Rust file where its `#[cfg(test)]` modules begin, so that its tests can run on other code.

#include <optional>
#include <string_view>

namespace berm {

struct InlineTests {
    std::string_view code;
    std::string_view tests;  // empty where it has none
};

// Nothing where code may follow the tests. It goes by the layout that rustfmt gives.
std::optional<InlineTests> split_inline_tests(std::string_view source);

}  // namespace berm
