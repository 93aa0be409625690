#include "toml/packed.hpp"

namespace berm {
namespace {

// Each entry, key and value begins with its mark.
constexpr char entry_mark = '\x1d';
constexpr char key_mark = '\x1e';
constexpr char value_mark = '\x1f';

}  // namespace

std::string packed_literal(const std::vector<TomlEntry>& entries) {
    std::string packed;
    for (const auto& entry : entries) {
        packed += entry_mark;
        for (const auto& name : entry.key) packed += key_mark + name;
        for (const auto& value : entry.values) packed += value_mark + value.text;
    }
    return "R\"packed(" + packed + ")packed\"\n";
}

std::vector<TomlEntry> unpack_toml(std::string_view packed) {
    std::vector<TomlEntry> entries;
    for (auto text : split(packed, entry_mark)) {
        auto& entry = entries.emplace_back();
        for (const auto name : split(cut(text, value_mark).first, key_mark)) entry.key.emplace_back(name);
        while (contains(text, value_mark)) {
            text = cut(text, value_mark).second;
            entry.values.push_back({.text = std::string(cut(text, value_mark).first)});
        }
    }
    return entries;
}

}  // namespace berm
