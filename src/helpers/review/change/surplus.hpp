#pragma once

#include <map>
#include <string>
#include <vector>

namespace berm::review::change {

// False where none is left.
inline bool take_one(std::map<std::string, std::size_t>& counts, const std::string& key) {
    const auto found = counts.find(key);
    if (found == counts.end() || found->second == 0) return false;
    --found->second;
    return true;
}

// The items that remain when each of `others` has cancelled one with the same key.
template <class Item, class KeyOf>
std::vector<Item> surplus(const std::vector<Item>& items, const std::vector<Item>& others, const KeyOf& key_of) {
    std::map<std::string, std::size_t> counts;
    for (const auto& other : others) ++counts[key_of(other)];
    std::vector<Item> rest;
    for (const auto& item : items) {
        if (!take_one(counts, key_of(item))) rest.push_back(item);
    }
    return rest;
}

}  // namespace berm::review::change
