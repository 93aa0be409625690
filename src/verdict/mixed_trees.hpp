#pragma once

// Made-up commits that have the code of one commit and the tests of another.

#include <optional>
#include <string_view>

#include "task/result/gates.hpp"

namespace berm {

// How a change to the tests is undone.
enum class NewFiles : std::uint8_t {
    removed,
    emptied,  // a build that lists its files by name still works
};

class MixedTrees {
public:
    MixedTrees(const Repository& repository, const Gates& gates, Path scratch)
        : repository_(repository), gates_(gates), scratch_(std::move(scratch)) {}

    // The tip's code with the base's tests and runner settings.
    [[nodiscard]] Result<ObjectId> with_old_tests(const Work& work, NewFiles new_files) const;
    // The base's code with the tip's tests and runner settings.
    [[nodiscard]] Result<ObjectId> with_old_code(const Work& work) const;
    // The tip with the base's held-out files, and those of the checkout that git does not track. An error if there are
    // none.
    [[nodiscard]] Result<ObjectId> with_held_out(const Work& work) const;

private:
    [[nodiscard]] Result<std::vector<Change>> inline_tests_put_back(const Work& work,
                                                                    const std::set<Path>& tests) const;
    [[nodiscard]] Result<std::string> store_blob(std::string_view bytes) const;

    const Repository& repository_;
    const Gates& gates_;
    Path scratch_;
};

// Cuts a Rust file where its `#[cfg(test)]` modules begin, so that its tests can run on other code.
struct InlineTests {
    std::string_view code;
    std::string_view tests;  // empty where it has none
};

// Nothing where code may follow the tests. It goes by the layout that rustfmt gives.
std::optional<InlineTests> split_inline_tests(std::string_view source);

}  // namespace berm
