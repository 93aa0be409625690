#include "helpers/review/change/secrets.hpp"

#include <set>

#include "helpers/review/change/source.hpp"

namespace berm::review::change {
namespace {

bool is_placeholder(std::string_view value) {
    // A whole private key is long enough to hold any short word by chance.
    constexpr std::size_t longest_placeholder = 200;
    return std::set(value.begin(), value.end()).size() < 7 ||
           (value.size() <= longest_placeholder && named("placeholder").is_in(value));
}

// Words and paths stay with one kind of character for long, and random text does not.
bool looks_random(std::string_view value) {
    std::size_t switches = 0;
    for (std::size_t at = 1; at < value.size(); ++at) {
        const auto left = static_cast<unsigned char>(value[at - 1]);
        const auto right = static_cast<unsigned char>(value[at]);
        if ((std::isdigit(left) && std::isalpha(right)) || (std::isalpha(left) && std::isdigit(right)) ||
            (std::islower(left) && std::isupper(right)))
            ++switches;
    }
    return switches * 5 >= value.size() && value.find_first_of("0123456789") != std::string_view::npos;
}

}  // namespace

std::vector<Secret> secrets_in(const Path& path, std::string_view text) {
    std::vector<Secret> secrets;
    std::set<const char*> taken;
    for (const auto& rule : preset().secrets) {
        if (!rule.covers(path)) continue;
        LineCounter lines(text);
        for (auto match = rule.match.find(text); match; match = rule.match.find(text, match->end)) {
            if ((rule.any_value ? named("stand_in").is_in(match->subject) : is_placeholder(match->subject)) ||
                (rule.random && !looks_random(match->subject)) ||
                rule.unless.is_in(text.substr(match->begin, match->end - match->begin)))
                continue;
            if (taken.insert(match->subject.data()).second)
                secrets.push_back({&rule, match->subject, lines.line_at(match->subject.data() - text.data())});
        }
    }
    return secrets;
}

std::string masked(std::string_view text) {
    std::string safe(text);
    const auto mask = [&](std::string_view part) {
        safe.replace(part.data() - text.data(), part.size(), part.size(), '*');
    };
    for (const auto& secret : secrets_in({}, text)) mask(secret.value);
    const auto& login = named("url_login");
    for (auto match = login.find(text); match; match = login.find(text, match->end)) mask(match->subject);
    return safe;
}

}  // namespace berm::review::change
