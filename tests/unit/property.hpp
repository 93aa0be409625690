#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <string>
#include <vector>

namespace berm::testing {

// Checks a property on generated values. The seed is fixed, so a failure repeats; RC_PARAMS="seed=N" tries another.
// RC_ASSERT evaluates both sides of || and &&, so neither may guard the other.
template <class Property>
void for_all(Property property) {
    setenv("RC_PARAMS", "seed=20240229 max_success=500", 0);
    EXPECT_TRUE(rc::check(property));
}

// Text made of these pieces, which reaches far more of a parser than random bytes do.
inline rc::Gen<std::string> text_from(std::vector<std::string> pieces) {
    return rc::gen::map(rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(std::move(pieces))),
                        [](const auto& chosen) {
                            std::string text;
                            for (const auto& piece : chosen) text += piece;
                            return text;
                        });
}

// The error's text, or a marker that no error has.
template <class Result>
std::string error_of(const Result& result) {
    return result ? "(no error)" : result.error().message;
}

}  // namespace berm::testing
