#include "base/spelling.hpp"

#include <numeric>
#include <utility>

namespace berm {
namespace {

std::size_t edit_distance(std::string_view one_text, std::string_view other) {
    std::vector<std::size_t> row(other.size() + 1);
    std::iota(row.begin(), row.end(), 0U);
    for (const char letter : one_text) {
        auto diagonal = row[0]++;
        for (std::size_t at = 1; at < row.size(); ++at) {
            const auto replaced = diagonal + (letter == other[at - 1] ? 0 : 1);
            diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, replaced}));
        }
    }
    return row.back();
}

}  // namespace

std::string nearest(std::string_view typed, const Strings& known) {
    const auto whole = lower_case(typed.substr(0, 100));
    const auto last_part = [](std::string_view name) { return name.substr(name.rfind('.') + 1); };
    // A key is often right, and in the wrong table.
    return *std::ranges::min_element(known, {}, [&](const std::string& name) {
        const auto distance = edit_distance(whole, name);
        return std::pair{std::min(distance, edit_distance(last_part(whole), last_part(name))), distance};
    });
}

}  // namespace berm
