#pragma once

// Finds many words at once, in any case. A pattern then has to run only where one of its words is.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm::review::scan {

class Cues {
public:
    struct Stretch {
        std::size_t first = std::string_view::npos;  // where the first of an owner's words begins
        std::size_t last = 0;
    };

    // `word` is in lower case, and has three bytes or more.
    void add(const std::string& word, std::size_t owner);
    // One stretch for each owner up to the highest, or none at all where the text has none of the words.
    [[nodiscard]] std::vector<Stretch> find(std::string_view text) const;

private:
    struct Cue {
        std::string word;
        std::size_t owner = 0;
    };
    // For each hash of four bytes, 0 or one more than an index into buckets_.
    std::vector<std::uint8_t> bucket_of_ = std::vector<std::uint8_t>(std::size_t{1} << 15U);
    std::vector<std::vector<Cue>> buckets_;
    std::size_t owners_ = 0;
};

}  // namespace berm::review::scan
