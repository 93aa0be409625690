#include "helpers/results/names.hpp"

#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

struct Replacement {
    std::size_t length = 0;  // 0 where nothing is replaced
    std::string_view text;
};

// In the shape, '9' stands for any digit.
bool starts_in_shape(std::string_view text, std::string_view shape) {
    return text.size() >= shape.size() &&
           std::ranges::equal(shape, text.substr(0, shape.size()), [](char wanted, char letter) {
               return wanted == '9' ? contains(decimal_digits, letter) : wanted == letter;
           });
}

Replacement varying_start_of(std::string_view text) {
    if (text.starts_with("0x")) {
        // Constants mostly have up to 8 digits, or 16. Java pads its addresses with zeros.
        const auto digits = length_of_run(text.substr(2), hex_digits);
        if ((digits >= 9 && digits <= 12) || (digits == 16 && text.starts_with("0x0000"))) return {2 + digits, "0x*"};
    } else if (text.starts_with('@')) {
        // Java's Object.toString.
        const auto digits = length_of_run(text.substr(1), hex_digits);
        if (digits >= 5 && digits <= 8) return {1 + digits, "@*"};
    } else if (text.starts_with("/tmp/")) {
        const auto end =
            text.find_first_of("/ '\"])", text.starts_with("/tmp/pytest-of-") ? text.find("/pytest-", 15) + 1 : 5);
        if (const auto length = std::min(end, text.size()); length > 5) return {length, "/tmp/*"};
    } else if (starts_in_shape(text, "9999-99-99T99:99:99.9") || starts_in_shape(text, "9999-99-99 99:99:99.9")) {
        // A time that was written by hand seldom has a fraction.
        const auto fraction = text.substr(20, length_of_run(text.substr(20), decimal_digits));
        if (fraction.find_first_not_of('0') != std::string_view::npos) return {20 + fraction.size(), "(time)"};
    }
    return {};
}

std::uint32_t fnv_digest(std::string_view text) {
    std::uint32_t digest = 2166136261U;
    for (const char byte : text) digest = (digest ^ static_cast<unsigned char>(byte)) * 16777619U;
    return digest;
}

}  // namespace

std::string without_what_varies(std::string_view name, const Path& project) {
    // What lies beyond is dropped, so that a long suite's name does not cost its length for each of its tests.
    constexpr std::size_t longest_read = 8 * report_limits::name_bytes;
    const auto top = project.str() + "/";
    std::string stable;
    for (name = name.substr(0, longest_read); !name.empty();) {
        const auto [length, text] =
            !project.empty() && name.starts_with(top) ? Replacement{top.size()} : varying_start_of(name);
        stable += length == 0 ? name.substr(0, 1) : text;
        name.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return stable;
}

std::string bounded(std::string_view name) {
    constexpr std::size_t digest_length = 12;
    auto shown = inert(trim(name));
    std::ranges::replace(shown, '\t', ' ');
    if (shown.size() <= report_limits::name_bytes) return shown;
    auto kept = report_limits::name_bytes - digest_length;
    while (utf8_length(std::string_view(shown).substr(kept)) == 0) --kept;
    return fmt::format("{}... {:08x}", shown.substr(0, kept), fnv_digest(shown));
}

}  // namespace berm::results
