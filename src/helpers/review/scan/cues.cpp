#include "helpers/review/scan/cues.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace berm::review::scan {
namespace {

constexpr std::size_t hashed_bytes = 4;
constexpr std::size_t most_buckets = 255;

// 15 bits of four bytes, the same in both cases.
std::size_t hash_at(const char* bytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, hashed_bytes);
    return ((word | 0x20202020U) * 0x9e3779b1U) >> 17U;
}

bool begins_with_word(std::string_view text, std::string_view word) {
    return text.size() >= word.size() &&
           std::equal(word.begin(), word.end(), text.begin(), [](char wanted, char letter) {
               return wanted == (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
           });
}

}  // namespace

void Cues::add(const std::string& word, std::size_t owner) {
    if (buckets_.size() < most_buckets) buckets_.emplace_back();
    // Any byte may follow a word of three.
    for (int last = 0; last < (word.size() < hashed_bytes ? 256 : 1); ++last) {
        auto& number = bucket_of_.at(hash_at((word + static_cast<char>(last)).c_str()));
        if (number == 0) number = static_cast<std::uint8_t>(buckets_.size());
        auto& bucket = buckets_.at(number - 1);
        if (bucket.empty() || bucket.back().word != word || bucket.back().owner != owner)
            bucket.push_back({word, owner});
    }
    owners_ = std::max(owners_, owner + 1);
}

std::vector<Cues::Stretch> Cues::find(std::string_view text) const {
    std::vector<Stretch> stretches;
    const auto try_bucket = [&](std::size_t number, std::size_t start) {
        for (const auto& cue : buckets_[number - 1]) {
            if (!begins_with_word(text.substr(start), cue.word)) continue;
            stretches.resize(owners_);
            stretches[cue.owner] = {std::min(stretches[cue.owner].first, start), start};
        }
    };
    const auto* bucket_of = bucket_of_.data();
    const auto* bytes = text.data();
    std::size_t start = 0;
    for (; start + 4 + hashed_bytes <= text.size(); start += 4) {
        const auto at = [&](std::size_t more) { return bucket_of[hash_at(bytes + start + more)]; };
        // One branch for four places: this loop reads every byte of a tree.
        if ((at(0) | at(1) | at(2) | at(3)) == 0) continue;
        for (std::size_t more = 0; more < 4; ++more) {
            if (at(more) != 0) try_bucket(at(more), start + more);
        }
    }
    for (; start < text.size(); ++start) {
        std::array<char, hashed_bytes> padded{};
        text.copy(padded.data(), padded.size(), start);
        if (const auto number = bucket_of[hash_at(padded.data())]; number != 0) try_bucket(number, start);
    }
    return stretches;
}

}  // namespace berm::review::scan
