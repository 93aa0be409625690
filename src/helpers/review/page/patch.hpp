#pragma once

// Takes git's patch a line at a time, counts all of it, and keeps only what a review page can hold.

#include <map>
#include <set>

#include "review/finding.hpp"

namespace berm::review::page {

struct PatchLine {
    // A gap stands for lines that were left out.
    enum class Kind : std::uint8_t { context, added, removed, hunk, remark, gap };
    Kind kind{};
    std::uint64_t before = 0;  // its number in the old file, or 0
    std::uint64_t after = 0;
    std::string text;
    std::uint64_t left_out = 0;  // bytes of a line, and lines of a gap
};

struct PatchFile {
    Path path;
    Path renamed_from;
    std::string old_mode;  // empty for a new file; both modes are empty where git names none
    std::string new_mode;
    bool binary = false;
    std::uint64_t added = 0;
    std::uint64_t removed = 0;
    std::vector<PatchLine> lines;
};

class Patch {
public:
    static constexpr std::size_t most_files = 400;
    static constexpr std::size_t most_lines_of_file = 1500;
    static constexpr std::size_t longest_line = 1000;

    struct Totals {
        std::uint64_t files = 0;
        std::uint64_t added = 0;
        std::uint64_t removed = 0;
    };

    Patch() = default;
    // The files and lines that the findings name are kept even when others have filled the page.
    explicit Patch(const Findings& findings);

    void add_line(std::string_view line);

    [[nodiscard]] const std::vector<PatchFile>& files() const { return files_; }
    [[nodiscard]] const Totals& totals() const { return totals_; }

private:
    // The room that is left on the page for one class of lines.
    struct Room {
        std::size_t lines = 8000;
        std::size_t bytes = 500'000;
        bool take(std::size_t size);
    };

    void read_header(std::string_view line);
    void place_file();
    void read_change(std::string_view line);
    bool has_room_for(std::size_t size);
    void keep(PatchLine line, std::string_view text);

    std::map<Path, std::set<std::uint64_t>> flagged_;
    std::vector<PatchFile> files_;
    Totals totals_;
    Room plain_room_;
    Room flagged_room_;
    Room near_room_;

    // The state of the file that is being read.
    std::string names_;
    PatchFile file_;
    bool in_header_ = false;
    bool is_kept_ = false;
    std::uint64_t before_ = 0;
    std::uint64_t after_ = 0;
};

}  // namespace berm::review::page
