#include "review/scan/cues.hpp"

#include <algorithm>

namespace berm::review::scan {
namespace {

constexpr std::size_t hashed_bytes = 3;
constexpr std::size_t most_buckets = 255;

// The low five bits of a letter are the same in both cases.
std::size_t rolled(std::size_t hash, char byte) {
    return ((hash << 5U) | (static_cast<unsigned char>(byte) & 0x1fU)) & 0x7fffU;
}

bool begins_with_word(std::string_view text, std::string_view word) {
    return text.size() >= word.size() &&
           std::equal(word.begin(), word.end(), text.begin(), [](char wanted, char letter) {
               return wanted == (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
           });
}

}  // namespace

void Cues::add(std::string word, std::size_t owner) {
    auto& bucket = bucket_of_.at(rolled(rolled(rolled(0, word.at(0)), word.at(1)), word.at(2)));
    if (bucket == 0) {
        if (buckets_.size() < most_buckets) buckets_.emplace_back();
        bucket = static_cast<std::uint8_t>(buckets_.size());
    }
    buckets_.at(bucket - 1).push_back({std::move(word), owner});
    owners_ = std::max(owners_, owner + 1);
}

std::vector<Cues::Stretch> Cues::find(std::string_view text) const {
    std::vector<Stretch> stretches;
    const auto* bucket_of = bucket_of_.data();
    std::size_t hash = 0;
    std::size_t end = 0;
    for (const char byte : text) {
        hash = rolled(hash, byte);
        ++end;
        if (bucket_of[hash] == 0 || end < hashed_bytes) [[likely]]
            continue;
        const auto start = end - hashed_bytes;
        for (const auto& cue : buckets_[bucket_of[hash] - 1]) {
            if (!begins_with_word(text.substr(start), cue.word)) continue;
            stretches.resize(owners_);
            stretches[cue.owner] = {std::min(stretches[cue.owner].first, start), start};
        }
    }
    return stretches;
}

}  // namespace berm::review::scan
