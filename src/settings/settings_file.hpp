#pragma once

// Reads config.toml and berm.toml into values of the settings.

#include "settings/settings.hpp"

namespace berm {

// One value of a setting, and where it was written.
struct SettingValue {
    const SettingSpec* spec = nullptr;
    std::string value;
    std::string source;  // "berm.toml:3", or "the command line"
    bool trusted = true;

    [[nodiscard]] bool is(const SettingSpec& other) const { return spec == &other; }
    // As it is written in a file.
    [[nodiscard]] std::string str() const;
};

// A stranger's text is parsed in a confined helper.
enum class Author : std::uint8_t { user, stranger };

// Errors give the file, the line, and for an unknown key the nearest real one.
Result<std::vector<SettingValue>> parse_settings(const std::string& text, const std::string& file_name, Author author);

}  // namespace berm
