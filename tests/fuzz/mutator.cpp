// Nearly every change of bytes breaks the syntax of JSON or TOML, so some mutations swap one value for another.

#include <random>

#include "base/json.hpp"
#include "target.hpp"

// Weak, since the unit tests are linked without libFuzzer.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t most);

namespace berm::fuzz {
namespace {

constexpr std::string_view odd_values =
    R"(null true 0 -1 65536 4294967296 9223372036854775807 -9223372036854775808 1e99 0.5 "" "\u0000" "/" ".." [] {} )"
    R"([null] [[]] [{}] [""] {"":null})";

std::size_t length_of_value(std::string_view text) {
    int depth = 0;
    bool is_quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"') is_quoted = !is_quoted;
        if (letter == '\\') ++at;
        if (is_quoted) continue;
        if (depth == 0 && contains(std::string_view(",:]}\n"), letter)) return at;
        if (letter == '[' || letter == '{') ++depth;
        if (letter == ']' || letter == '}') --depth;
    }
    return text.size();
}

std::string value_instead_of(std::string_view old, std::minstd_rand& random) {
    if (old.size() < 2 || !old.starts_with('"') || random() % 3 == 0) {
        const auto values = split(odd_values, ' ');
        return std::string(values[random() % values.size()]);
    }
    std::string text(old.substr(1, old.size() - 2));
    const auto size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
    return std::string(trim(json_line(to_json(text))));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t most, unsigned seed) {
    std::minstd_rand random(seed);
    std::string text(bytes, bytes + size);
    const auto mark = text.find_first_of(":=[{,", random() % (size + 1));
    if (mark == std::string::npos || !contains(text, '"') || random() % 3 == 0)
        return LLVMFuzzerMutate(bytes, size, most);
    const auto rest = std::string_view(text).substr(mark + 1);
    const auto old = rest.substr(0, length_of_value(rest));
    text.replace(mark + 1, old.size(), value_instead_of(trim(old), random));
    return text.copy(reinterpret_cast<char*>(bytes), most);
}

}  // namespace berm::fuzz
