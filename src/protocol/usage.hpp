#pragma once

// What a task has spent at its model, the caps and prices that apply, and what stands between it and the model.

#include "base/text.hpp"
#include "base/units.hpp"

namespace berm {

enum class Tokens : std::int64_t { unlimited = INT64_MAX };
// In millionths of a dollar.
enum class Cost : std::int64_t { unlimited = INT64_MAX };

// Both take "none".
Result<Tokens> parse_tokens(std::string_view text);
Result<Cost> parse_cost(std::string_view text);
// "950", "12.5k" or "7.1M".
std::string describe(Tokens tokens);
// "$4.20".
std::string describe(Cost cost);

struct Usage {
    std::int64_t requests = 0;
    std::int64_t input_tokens = 0;  // the cached ones too
    std::int64_t output_tokens = 0;
    std::int64_t cached_tokens = 0;
    std::int64_t estimated_tokens = 0;  // those of the above that no reply stated
    std::int64_t unpriced_requests = 0;
    std::int64_t microdollars = 0;

    [[nodiscard]] Tokens tokens() const { return Tokens{input_tokens + output_tokens}; }
    [[nodiscard]] Cost cost() const { return Cost{microdollars}; }
    [[nodiscard]] bool has_cost() const { return unpriced_requests == 0; }
    Usage operator+(const Usage& other) const;
    Usage operator-(const Usage& other) const;
};
// "1.2M tokens (900k cached) in 40 requests, $3.10 at list prices".
std::string describe(const Usage& usage);
// "1.2M $3.10", "1.2M $3.10+" if some requests have no price, or "-".
std::string describe_briefly(const Usage& usage);

struct Caps {
    Tokens tokens = Tokens::unlimited;
    Cost cost = Cost::unlimited;

    [[nodiscard]] bool has_any() const { return tokens != Tokens::unlimited || cost != Cost::unlimited; }
    // Which cap the usage has reached, with the remedy. Nothing while there is room.
    [[nodiscard]] std::optional<std::string> reached_by(const Usage& usage) const;
};

// Each cost is for a million tokens.
struct Price {
    std::string model;
    Cost input{};
    Cost output{};
    Cost cache_read{};
    Cost cache_write{};
    // A request with more input than this pays the two prices below, and its cache prices rise with the input's.
    Tokens long_above = Tokens::unlimited;
    Cost long_input{};
    Cost long_output{};
};
// Null where the price is not known. A vendor's prefix and a date do not count.
const Price* price_of(const std::vector<Price>& prices, std::string_view model);
// Why a model with no price cannot be used under a cap on cost, with the remedy.
std::string describe_missing_price(std::string_view model);

// Why the latest request to the model failed.
struct Trouble {
    enum class Kind : std::uint8_t {
        none,
        // These pass with time.
        rate_limit,
        overloaded,
        server_error,
        unreachable,
        silent,
        // These need the user.
        bad_key,
        no_credit,
        over_cap,
    } kind{};
    std::string detail;  // in the server's words, or in berm's
    Timestamp since;     // the first of the failures in a row
    Timestamp latest;
    Timestamp until;  // when the server said to come back; the epoch if it did not

    [[nodiscard]] bool passes() const { return kind != Kind::none && !needs_user(); }
    [[nodiscard]] bool needs_user() const { return kind >= Kind::bad_key; }
};
std::string describe(const Trouble& trouble);

// What the gateway is told of counting.
struct Metering {
    bool is_on = false;
    Caps caps;
    bool is_cap_asked_for = false;  // so no tunnel may lead to a model's host
    std::vector<Price> prices;
    Strings model_hosts;                   // where every request may be one to a model
    std::chrono::milliseconds patience{};  // with a model that sends nothing; 0 is for ever
    std::string owner;                     // tells this task's holds in a ledger that attempts share
    bool shares_caps = false;              // so the caps apply to a second ledger
};

}  // namespace berm
