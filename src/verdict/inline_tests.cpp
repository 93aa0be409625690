#include "verdict/inline_tests.hpp"

#include "base/text.hpp"

namespace berm {

std::optional<InlineTests> split_inline_tests(std::string_view source) {
    const auto nowhere = source.size();
    auto start = nowhere;
    auto attribute = nowhere;  // where a `#[cfg(test)]` waits for its item
    for (const auto raw : split(source, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || line.data() != raw.data() || line.starts_with("//")) continue;
        if (line == "#[cfg(test)]") {
            attribute = raw.data() - source.data();
        } else if (attribute != nowhere && line.starts_with("mod ") && line.ends_with('{')) {
            start = std::min(start, attribute);
            attribute = nowhere;
        } else if (!line.starts_with("#[") && line != "}") {
            if (start != nowhere) return std::nullopt;
            attribute = nowhere;
        }
    }
    return InlineTests{source.substr(0, start), source.substr(start)};
}

}  // namespace berm
