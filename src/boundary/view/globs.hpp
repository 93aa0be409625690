#pragma once

// Matches paths against patterns, as in a .gitignore at the top of the project.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

class Globs {
public:
    Globs() = default;
    // Lines that `check` refuses match nothing.
    explicit Globs(Strings lines);
    // Like the constructor, but a line may also be the absolute path of something in the project.
    static Globs in_project(Strings lines, const Path& project);
    static Result<> check(std::string_view line);
    // The line that matches this path and no other.
    static std::string exactly(const Path& path);
    // Adds the line from `exactly`, even where `check` would refuse it: a file can have any name.
    void add_exactly(const Path& path);

    [[nodiscard]] bool empty() const { return lines_.empty(); }
    [[nodiscard]] const Strings& lines() const { return lines_; }
    // The line that covers a path, or a folder above it.
    [[nodiscard]] std::optional<std::string> match(const Path& path, bool is_folder = false) const;

private:
    struct Pattern {
        Strings parts;
        bool negated = false;
        bool folders_only = false;
    };

    static Pattern compile(std::string_view line);

    Strings lines_;
    std::vector<Pattern> patterns_;
};

}  // namespace berm
