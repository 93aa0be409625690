#pragma once

// Takes keys out of a stream, however it is cut into pieces or their punctuation is escaped for a URL or JSON.

#include <bitset>

#include "base/text.hpp"

namespace berm::gateway {

class Scrubber {
public:
    void add(const std::string& key, const std::string& stand_in);
    // Also finds the key wherever it lies within base64.
    void add_with_base64(const std::string& key, const std::string& stand_in);
    // For streams whose lengths must not change.
    void keep_lengths() { keeps_lengths_ = true; }
    // Holds back only what could be the start of a key. An empty piece ends the stream.
    std::string pass(std::string_view piece);

private:
    std::vector<std::pair<std::string, std::string>> keys_;
    std::bitset<256> first_bytes_;
    std::string held_;
    bool keeps_lengths_ = false;
};

}  // namespace berm::gateway
