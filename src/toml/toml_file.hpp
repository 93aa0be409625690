#pragma once

#include "base/path.hpp"
#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// One key of a TOML file. A table is an entry only where it is empty.
struct TomlEntry {
    enum class Kind : std::uint8_t { text, number, boolean, table, other };
    struct Value {
        Kind kind{};
        std::string text;
        std::uint32_t line = 0;
    };
    Strings key;  // with the tables that it is in
    std::uint32_t line = 0;
    bool is_list = false;
    std::vector<Value> values;

    [[nodiscard]] Strings texts() const;
    [[nodiscard]] std::string text() const { return values.empty() ? "" : values.front().text; }
};

// In the order of the file. Errors begin with its name and the line.
Result<std::vector<TomlEntry>> parse_toml(std::string_view text, std::string_view file_name);

// A file that people edit. Nothing where there is none.
Result<std::optional<std::string>> read_settings_file(const Path& path);

}  // namespace berm
