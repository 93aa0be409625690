#include "planner/accounts.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace berm {

std::string_view account_field(std::string_view line, int index) {
    while (index-- > 0) line = cut(line, ':').second;
    return cut(line, ':').first;
}

std::string other_accounts(std::string_view text, std::string_view own) {
    std::string others;
    for (const auto line : split(text, '\n')) {
        const auto clashes = [&](std::string_view ours) {
            return account_field(ours, 0) == account_field(line, 0) || account_field(ours, 2) == account_field(line, 2);
        };
        if (std::ranges::none_of(split(own, '\n'), clashes)) others.append(line).append("\n");
    }
    return others;
}

std::string system_accounts(std::string_view text) {
    constexpr std::uint64_t first_person = 1000;
    std::string kept;
    for (const auto line : split(text, '\n')) {
        const auto id = parse_unsigned(account_field(line, 2));
        if (!id || *id >= first_person) continue;
        const bool is_user = std::ranges::count(line, ':') > 3;
        kept += fmt::format("{}:x:{}:{}\n", account_field(line, 0), *id,
                            is_user ? fmt::format("{}::/:/bin/false", account_field(line, 3)) : "");
    }
    return kept;
}

}  // namespace berm
