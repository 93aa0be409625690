#include "protocol/usage.hpp"

#include <array>
#include <cstdlib>

namespace berm {
namespace {

constexpr std::array usage_fields{&Usage::requests,      &Usage::input_tokens,     &Usage::output_tokens,
                                  &Usage::cached_tokens, &Usage::estimated_tokens, &Usage::unpriced_requests,
                                  &Usage::microdollars};

// A plain decimal number times `scale`, unless that is too large to add up safely.
std::optional<std::int64_t> scaled(const std::string& number, double scale) {
    char* end = nullptr;
    const double value = std::strtod(number.c_str(), &end) * scale;
    if (number.empty() || number.find_first_not_of("0123456789.") != std::string::npos || *end != '\0' || value > 1e15)
        return std::nullopt;
    return (static_cast<std::int64_t>(value * 2) + 1) / 2;
}

// "model-20250929" and "model-2024-08-06" are "model".
std::string_view without_date(std::string_view model) {
    for (const std::size_t length : {9, 11}) {
        const auto end = model.substr(model.size() - std::min(length, model.size()));
        if (end.size() == length && end.starts_with("-20") &&
            end.find_first_not_of("0123456789-") == std::string_view::npos)
            return model.substr(0, model.size() - length);
    }
    return model.substr(0, model.rfind("-latest"));
}

}  // namespace

Result<Tokens> parse_tokens(std::string_view text) {
    auto number = lower_case(trim(text));
    if (number == "none") return Tokens::unlimited;
    const double scale = number.ends_with('k') ? 1e3 : 1e6;
    const bool has_unit = number.ends_with('k') || number.ends_with('m');
    if (has_unit) number.pop_back();
    const auto count = has_unit || !contains(number, '.') ? scaled(number, has_unit ? scale : 1).value_or(0) : 0;
    if (count == 0) return fail("'{}' is not a number of tokens. Give one such as 500k or 20M, or none", text);
    return Tokens{count};
}

Result<Cost> parse_cost(std::string_view text) {
    const auto number = lower_case(trim(text.substr(text.starts_with('$') ? 1 : 0)));
    if (number == "none") return Cost::unlimited;
    if (const auto count = scaled(number, 1e6)) return Cost{*count};
    return fail("'{}' is not an amount. Give a number of dollars, such as 5 or 0.50, or none", text);
}

std::string describe(Tokens tokens) {
    const auto count = static_cast<std::int64_t>(tokens);
    if (count < 1000) return std::to_string(count);
    const bool is_millions = count >= 1'000'000;
    const auto tenths = count / (is_millions ? 100'000 : 100);
    return fmt::format("{}{}{}", tenths / 10, tenths % 10 == 0 || tenths >= 1000 ? "" : fmt::format(".{}", tenths % 10),
                       is_millions ? 'M' : 'k');
}

std::string describe(Cost cost) {
    // A cap may be less than a cent.
    if (cost < Cost{10'000} && static_cast<std::int64_t>(cost) % 1000 == 0 && cost != Cost{})
        return fmt::format("$0.00{}", static_cast<std::int64_t>(cost) / 1000);
    const auto cents = (static_cast<std::int64_t>(cost) + 9'999) / 10'000;
    return fmt::format("${}.{:02}", cents / 100, cents % 100);
}

Usage Usage::operator+(const Usage& other) const {
    auto sum = *this;
    for (const auto field : usage_fields) sum.*field += other.*field;
    return sum;
}

Usage Usage::operator-(const Usage& other) const {
    auto rest = *this;
    for (const auto field : usage_fields) rest.*field -= other.*field;
    return rest;
}

std::string describe(const Usage& usage) {
    Strings parts;
    if (usage.cached_tokens != 0) parts.push_back(describe(Tokens{usage.cached_tokens}) + " cached");
    if (usage.estimated_tokens != 0) parts.push_back(describe(Tokens{usage.estimated_tokens}) + " estimated");
    auto text = fmt::format("{} tokens{} in {}", describe(usage.tokens()),
                            parts.empty() ? "" : " (" + join(parts, ", ") + ")", count_of(usage.requests, "request"));
    if (usage.unpriced_requests == usage.requests) return text;
    return fmt::format("{}, {}{} at list prices", text, usage.has_cost() ? "" : "at least ", describe(usage.cost()));
}

std::string describe_briefly(const Usage& usage) {
    if (usage.requests == 0) return "-";
    if (usage.unpriced_requests == usage.requests) return describe(usage.tokens());
    return fmt::format("{} {}{}", describe(usage.tokens()), describe(usage.cost()), usage.has_cost() ? "" : "+");
}

std::optional<std::string> Caps::reached_by(const Usage& usage) const {
    if (usage.tokens() >= tokens)
        return fmt::format("the cap of {} tokens was reached. Raise it with --max-tokens", describe(tokens));
    if (usage.cost() >= cost) return fmt::format("the cap of {} was reached. Raise it with --max-cost", describe(cost));
    return std::nullopt;
}

const Price* price_of(const std::vector<Price>& prices, std::string_view model) {
    const auto full = lower_case(model);
    const auto [name, tier] = cut(std::string_view(full).substr(full.rfind('/') + 1), ':');
    const auto with_tier = [&tier](std::string_view base) {
        return fmt::format("{}{}{}", base, tier.empty() ? "" : ":", tier);
    };
    // OpenRouter writes claude-opus-4.5.
    auto dashed = with_tier(without_date(name));
    std::ranges::replace(dashed, '.', '-');
    for (const auto& wanted : {full, with_tier(name), with_tier(without_date(name)), dashed}) {
        if (const auto found = std::ranges::find(prices, wanted, &Price::model); found != prices.end()) return &*found;
    }
    return nullptr;
}

std::string describe_missing_price(std::string_view model) {
    return fmt::format(
        "--max-cost needs a price for the model '{}'. Add it to ~/.config/berm/prices.toml, or use --max-tokens with "
        "--max-cost none",
        model.substr(0, 100));
}

std::string describe(const Trouble& trouble) {
    constexpr std::array causes{"",
                                "the model's rate limit was reached",
                                "the model is overloaded",
                                "the model's server failed",
                                "the model could not be reached",
                                "the model fell silent",
                                "the model's server did not accept the key or login",
                                "the model's account has no credit left"};
    if (trouble.kind == Trouble::Kind::over_cap) return trouble.detail;
    const std::string cause = causes.at(static_cast<std::size_t>(trouble.kind));
    return trouble.detail.empty() ? cause : fmt::format("{} ({})", cause, trouble.detail);
}

}  // namespace berm
