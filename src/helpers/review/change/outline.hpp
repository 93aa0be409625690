#pragma once

// The tests of a file and what they assert, told from patterns and indentation, for any language.

#include "helpers/review/change/source.hpp"

namespace berm::review::change {

struct TestCase {
    std::string name;
    std::uint32_t line = 0;
    std::size_t begin = 0;  // with its decorators
    std::size_t end = 0;
};

struct Assertion {
    std::string test;  // empty in a helper
    std::uint32_t line = 0;
    std::string text;     // without layout
    std::string subject;  // the part before the comparison
    Strings values;       // its literals and comparisons, which renaming something leaves alone
    // The text without its call's arguments, if it asks only whether the call succeeds, fails or throws. Else empty.
    std::string bare_check;
    bool makes_a_call = false;
    bool is_table = false;
    bool is_trivial = false;
};

// Only what would run: not what is commented out, follows a `return` or is defined again.
struct Outline {
    std::vector<TestCase> tests;
    std::vector<Assertion> assertions;
    bool is_cut_short = false;
};

Outline outline_of(const Path& path, const Lexed& source);

}  // namespace berm::review::change
