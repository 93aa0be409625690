#include "planner/mirrors.hpp"

#include "planner/mirrors/readers.hpp"
#include "settings/registry_presets.hpp"

namespace berm {
namespace {

Result<Mirrors> read_mirrors(std::string_view preset, const Path& home, const Path& project) {
    if (preset == "npm") return mirrors::of_npm(home, project);
    if (preset == "pypi") return mirrors::of_python(home);
    if (preset == "crates") return mirrors::of_cargo(home);
    if (preset == "go") return mirrors::of_go(home);
    return preset == "maven" ? mirrors::of_maven(home) : Mirrors{};
}

// Takes the next word off the text. Within double quotes it may hold blanks and escapes.
std::string take_netrc_word(std::string_view& text) {
    constexpr std::string_view blanks = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    const bool is_quoted = text.starts_with('"');
    std::string word;
    std::size_t at = is_quoted ? 1 : 0;
    for (; at < text.size() && (is_quoted ? text[at] != '"' : !contains(blanks, text[at])); ++at) {
        if (is_quoted && text[at] == '\\' && at + 1 < text.size()) ++at;
        word += text[at];
    }
    text.remove_prefix(std::min(at + (is_quoted ? 1 : 0), text.size()));
    return word;
}

}  // namespace

IniEntries ini_entries(std::string_view text, std::string_view separators) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    IniEntries entries;
    for (const auto raw : split(text, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || contains(std::string_view("#;["), line.front())) continue;
        // pip lets a list go on in indented lines.
        if (line.starts_with("http") && line.find("://") <= 5) {
            if (!entries.empty()) entries.back().second.append(" ").append(line);
            continue;
        }
        const auto separator = std::min(line.find_first_of(separators), line.size() - 1);
        entries.emplace_back(trim(line.substr(0, separator)), trim(line.substr(separator + 1)));
    }
    return entries;
}

IniValues parse_ini(std::string_view text, std::string_view separators) {
    IniValues values;
    for (auto& [key, value] : ini_entries(text, separators)) values[lower_case(key)] = std::move(value);
    return values;
}

std::map<std::string, Account> parse_netrc(std::string_view text) {
    std::map<std::string, Account> accounts;
    Account unused;
    auto* account = &unused;
    while (!text.empty()) {
        const auto word = take_netrc_word(text);
        if (word.starts_with('#')) {
            text = cut(text, '\n').second;
        } else if (word == "machine") {
            // The first entry for a host counts.
            const auto [entry, is_new] = accounts.try_emplace(lower_case(take_netrc_word(text)));
            account = is_new ? &entry->second : &unused;
        } else if (word == "default") {
            account = &unused;
        } else if (word == "login" || word == "user") {
            account->user = take_netrc_word(text);
        } else if (word == "password" || word == "account") {
            (word == "password" ? account : &unused)->password = take_netrc_word(text);
        } else if (word == "macdef") {
            while (!trim(cut(text, '\n').first).empty()) text = cut(text, '\n').second;
        }
    }
    return accounts;
}

Result<Mirrors> find_mirrors(std::string_view preset, const Path& home, const Path& project) {
    auto found = TRY(read_mirrors(preset, home, project));
    for (auto& login : found.logins) {
        if (inert(login.header + login.value) != login.header + login.value || login.header.empty() ||
            login.header.find_first_of(": \t") != std::string::npos)
            return fail("the login for {} in {} has a character that cannot be sent. Type it again there",
                        login.place.endpoint.host, login.source);
        login.preset = fmt::format("@{}", preset);
        login.only_if_refused = narrowest_rule_for(login.place.endpoint.host) == login.preset;
    }
    // Of the public registries, only npm's has private packages.
    if (preset != "npm") std::erase_if(found.logins, [](const RegistryLogin& login) { return login.only_if_refused; });
    return found;
}

}  // namespace berm
