#include "agents/secret_text.hpp"

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::agents {
namespace {

constexpr std::string_view removed = "REMOVED";
constexpr std::size_t shortest_secret = 12;
constexpr std::array token_prefixes{"sk-",  "sk_",  "ghp_", "gho_",  "ghu_", "ghs_", "github_pat_", "glpat-", "xox",
                                    "AKIA", "ASIA", "AIza", "ya29.", "hf_",  "npm_", "pypi-",       "eyJ"};
constexpr std::string_view secret_words =
    "key apikey token secret password passwd pass pat auth authorization credential credentials cookie bearer dsn";

constexpr std::string_view token_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

bool is_token_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           letter == '-' || letter == '_' || letter == '.';
}

// The run of token letters that `text` starts with.
std::string_view first_word(std::string_view text) {
    std::size_t length = 0;
    while (length < text.size() && is_token_letter(text[length])) ++length;
    return text.substr(0, length);
}

bool has_digit(std::string_view word) {
    return word.find_first_of("0123456789") != std::string_view::npos;
}

// "apiKey" and "API_KEY" both end in "key".
std::string last_word(std::string_view name) {
    auto start = name.find_last_of("_-. ") + 1;
    for (auto at = start + 1; at < name.size(); ++at) {
        if (std::isupper(static_cast<unsigned char>(name[at])) != 0 &&
            std::islower(static_cast<unsigned char>(name[at - 1])) != 0)
            start = at;
    }
    return lower_case(name.substr(start));
}

const Strings& hosts_secrets() {
    static const auto values = [] {
        Strings found;
        for (const auto& entry : environment_entries()) {
            const auto [name, value] = cut(entry, '=');
            if (names_secret(name) && value.size() >= 8 && !value.starts_with('/')) found.emplace_back(value);
        }
        return found;
    }();
    return values;
}

// The length of the secret at the start of `ahead`, or 0. `before` is all that precedes it.
std::size_t secret_length(std::string_view before, std::string_view ahead) {
    const auto word = first_word(ahead);
    // Most words end too soon to be a secret, and plugins bring megabytes of them.
    const char next = word.size() < ahead.size() ? ahead[word.size()] : ' ';
    if (word.size() < shortest_secret && next != '@' && next != '/' && next != '+' && next != '=') return 0;
    const auto bare = word.substr(std::min(word.find_first_not_of("-_."), word.size()));
    if (bare.size() >= 20 && has_digit(bare) &&
        std::ranges::any_of(token_prefixes, [&](const char* prefix) { return bare.starts_with(prefix); }))
        return word.size();
    const auto nearby = before.substr(before.size() - std::min<std::size_t>(before.size(), 80));
    const auto scheme = nearby.rfind("://");
    if (ahead.substr(word.size()).starts_with('@') && before.ends_with(':') && scheme != std::string_view::npos &&
        nearby.find_first_of("/ \n", scheme + 3) == std::string_view::npos)
        return word.size();

    // As in `token = "..."`, `--api-key ...` and `Bearer ...`; but not `key = hashlib.sha256(...)`.
    const auto start = nearby.substr(0, nearby.find_last_not_of(" \t=:\"'`") + 1);
    const auto name = start.substr(start.find_last_not_of(token_letters) + 1);
    if (before.ends_with('$') || !(names_secret(name) || name == "Basic")) return 0;
    const auto limited = ahead.substr(0, 4096);
    const auto value = limited.substr(0, limited.find_first_not_of(std::string(token_letters) + "/+="));
    const auto plain = value.substr(0, value.find_last_not_of('.') + 1);
    const auto count = [&](int (*kind)(int)) {
        return std::ranges::count_if(plain, [&](unsigned char letter) { return kind(letter) != 0; });
    };
    const bool is_code = contains(plain, '.') || ahead.substr(value.size()).starts_with('(');
    const bool looks_random = count(isdigit) >= 3 || (count(isupper) >= 4 && count(islower) >= 4);
    return plain.size() >= shortest_secret && looks_random && !is_code ? plain.size() : 0;
}

// The length of the private key at the start of `ahead`, or 0. Prose may quote its first line.
std::size_t private_key_length(std::string_view ahead) {
    if (!ahead.starts_with("-----BEGIN ")) return 0;
    const auto block = ahead.substr(0, 16384);
    const auto body = block.substr(0, 60).find("PRIVATE KEY");
    const auto end = block.find("-----END ");
    if (body == std::string_view::npos || end == std::string_view::npos) return 0;
    return std::ranges::count(block.substr(0, end), '`') == 0 ? end : 0;
}

}  // namespace

bool names_secret(std::string_view name) {
    const auto word = last_word(name);
    return contains(split(secret_words, ' '), word) || word.ends_with("password") || word.ends_with("token") ||
           word.ends_with("secret");
}

std::string without_secrets(std::string_view text) {
    std::string rest(text);
    for (const auto& secret : hosts_secrets()) {
        for (auto at = rest.find(secret); at != std::string::npos; at = rest.find(secret, at + removed.size()))
            rest.replace(at, secret.size(), removed);
    }
    const std::string_view whole = rest;
    std::string clean;
    for (std::size_t at = 0; at < whole.size();) {
        const auto ahead = whole.substr(at);
        const auto word = first_word(ahead).size();
        const auto secret =
            word == 0 ? 0 : std::max(private_key_length(ahead), secret_length(whole.substr(0, at), ahead));
        const auto length = secret != 0 ? secret : std::max<std::size_t>(word, 1);
        clean += secret != 0 ? removed : ahead.substr(0, length);
        at += length;
    }
    return clean;
}

bool is_plain_variable(std::string_view name, std::string_view value) {
    constexpr std::size_t longest_mixed_word = 5;
    constexpr std::size_t longest_number = 8;
    for (const auto part : split(name, '_')) {
        if (names_secret(part) || contains(split("pw pwd pin salt private webhook", ' '), lower_case(part)))
            return parse_unsigned(value).value_or(2) < 2 || value == "true" || value == "false";
    }
    if (holds_secret(value) || value.find_first_of("@?!#%&+\n") != std::string_view::npos) return false;
    if (value.starts_with('/') && exists(value)) return true;
    std::string spaced(value);
    std::ranges::replace_if(spaced, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
    return std::ranges::all_of(split(spaced, ' '), [](std::string_view word) {
        const auto capitals =
            std::ranges::count_if(word, [](unsigned char letter) { return std::isupper(letter) != 0; });
        if (parse_unsigned(word)) return word.size() <= longest_number;
        if (has_digit(word)) return word.size() <= longest_mixed_word;
        return word.size() < 20 && (capitals < 3 || std::cmp_equal(capitals, word.size()));
    });
}

bool holds_secret(std::string_view value) {
    // A long run of letters and digits, as a webhook's address has.
    std::size_t run = 0;
    for (std::size_t at = 0; at < value.size(); ++at) {
        run = std::isalnum(static_cast<unsigned char>(value[at])) != 0 ? run + 1 : 0;
        if (run == 24 && has_digit(value.substr(at - 23, 24))) return true;
    }
    return without_secrets(value) != value;
}

bool has_login_in_url(std::string_view text) {
    for (auto rest = after(text, "://"); !rest.empty(); rest = after(rest, "://")) {
        const auto authority = rest.substr(0, rest.find_first_of(std::string_view("/ \n\"'\0", 6)));
        const auto login = authority.substr(0, contains(authority, '@') ? authority.rfind('@') : 0);
        if (contains(login, ':') || login.size() >= 16) return true;
    }
    return false;
}

}  // namespace berm::agents
