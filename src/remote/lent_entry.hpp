#pragma once

// One entry of a named file or folder that a laptop lends. Its manifest has these by the laptop's paths.

#include "base/files.hpp"

namespace berm::remote {

struct LentEntry {
    enum class Kind : char { folder = 'd', link = 'l', text = 't', file = 'f' };
    Kind kind{};
    mode_t mode = 0600;
    std::int64_t modified = 0;  // in nanoseconds
    std::string text;           // a link's target, a text's content, or a file's stamp

    [[nodiscard]] std::string str() const {
        return fmt::format("{} {} {} {}", static_cast<char>(kind), mode, static_cast<std::uint64_t>(modified), text);
    }
    static LentEntry parse(std::string_view value) {
        const auto number = [&] {
            value = cut(value, ' ').second;
            return parse_unsigned(cut(value, ' ').first).value_or(0);
        };
        return {static_cast<Kind>(value.empty() ? ' ' : value.front()), static_cast<mode_t>(number()),
                static_cast<std::int64_t>(number()), std::string(cut(value, ' ').second)};
    }
};

}  // namespace berm::remote
