#pragma once

#include <optional>
#include <string_view>

namespace berm {

// A Rust file, cut where its `#[cfg(test)]` modules begin.
struct InlineTests {
    std::string_view code;
    std::string_view tests;  // empty where it has none
};

// Nothing where code may follow the tests. It goes by the layout that rustfmt gives.
std::optional<InlineTests> split_inline_tests(std::string_view source);

}  // namespace berm
