#include "task/verdict/inline_tests.hpp"

#include "base/text.hpp"

namespace berm {

std::optional<InlineTests> split_inline_tests(std::string_view source) {
    std::optional<std::size_t> start;
    std::optional<std::size_t> attribute;  // where a `#[cfg(test)]` waits for its item
    for (const auto raw : split(source, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || line.data() != raw.data() || line.starts_with("//")) continue;
        if (line == "#[cfg(test)]") {
            attribute = raw.data() - source.data();
        } else if (attribute && line.starts_with("mod ") && line.ends_with('{')) {
            start = start.value_or(*attribute);
            attribute.reset();
        } else if (!line.starts_with("#[") && line != "}") {
            if (start) return std::nullopt;
            attribute.reset();
        }
    }
    const auto at = start.value_or(source.size());
    return InlineTests{source.substr(0, at), source.substr(at)};
}

}  // namespace berm
