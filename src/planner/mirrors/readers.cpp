#include "planner/mirrors/readers.hpp"

#include <cctype>

#include "base/encoding.hpp"
#include "base/git_text.hpp"
#include "toml/whole_toml.hpp"

namespace berm::mirrors {

Result<std::string> text_of_file(const Path& file) {
    auto text = contents_of(file);
    if (contains(text, '\0')) return fail("{} is UTF-16 or binary. Save it as UTF-8 text", file);
    // npm and pip also take a lone CR for a line's end, and a no-break space for a blank.
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\r' && text[at + 1] != '\n') text[at] = '\n';
        if (text.compare(at, 2, "\xc2\xa0") == 0) text.replace(at, 2, " ");
    }
    return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

Result<IniValues> values_of_toml(const Path& file) {
    const auto entries = parse_whole_toml(TRY(text_of_file(file)), "");
    // The parser's own words may quote a token.
    if (!entries)
        return fail("{}:{}: it is not valid TOML, and berm reads your registries from it", file,
                    cut(cut(entries.error().message, ':').second, ':').first);
    IniValues values;
    for (const auto& entry : *entries) values[join(entry.key, ".")] = join(entry.texts(), " ");
    return values;
}

Strings names_under(const IniValues& values, const std::string& table) {
    Strings names;
    for (const auto& [key, value] : values) {
        if (!key.starts_with(table + ".")) continue;
        const auto name = cut(std::string_view(key).substr(table.size() + 1), '.').first;
        if (!contains(names, name)) names.emplace_back(name);
    }
    return names;
}

std::string variable_or(const std::string& variable, std::string otherwise) {
    auto given = environment_variable(variable);
    return given.empty() ? std::move(otherwise) : std::move(given);
}

Strings names_in_variables(std::string_view prefix, std::string_view suffix) {
    Strings names;
    for (const auto& entry : environment_entries()) {
        const auto name = cut(entry, '=').first;
        if (name.size() <= prefix.size() + suffix.size() || !name.starts_with(prefix) || !name.ends_with(suffix))
            continue;
        names.push_back(lower_case(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())));
        std::ranges::replace(names.back(), '_', '-');
    }
    return names;
}

std::string as_in_variable(std::string_view name) {
    std::string spelled;
    for (const unsigned char letter : name)
        spelled += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
    return spelled;
}

std::string filled_in(std::string_view text) {
    std::string whole;
    for (auto at = text.find("${"); at != std::string_view::npos && contains(text.substr(at), '}');
         at = text.find("${")) {
        auto [inner, rest] = cut(text.substr(at + 2), '}');
        if (inner.starts_with("env.")) inner.remove_prefix(4);
        whole += text.substr(0, at);
        whole +=
            variable_or(std::string(inner.substr(0, inner.find_first_of(":-?"))), std::string(cut(inner, '-').second));
        text = rest;
    }
    return whole.append(text);
}

Result<Url> url_filled_in(std::string_view text) {
    const auto after_host = text.starts_with("${") ? text.find('}') : text.find("//") + 2;
    const auto path = std::min(text.find('/', after_host), text.size());
    return Url::parse(filled_in(text.substr(0, path)).append(text.substr(path)));
}

Path settings_folder(const Path& home) {
    return variable_or("XDG_CONFIG_HOME", (home / ".config").str());
}

std::string in_quotes(std::string_view text) {
    return git_quoted(inert(text));
}

Url above_index(Url url, const Strings& last_names) {
    if (const Path path(url.path); contains(last_names, path.name())) url.path = path.parent().str();
    return url;
}

void add_login(Mirrors& found, Url place, const Account& account, const std::string& source) {
    if (account.user.empty() && account.password.empty()) return;
    const auto pair = account.user + ":" + account.password;
    add_token(found, std::move(place), "Authorization", "Basic " + to_base64(pair), source);
    // Some registries take a token as the user's name.
    found.logins.back().secrets = {pair, account.password.empty() ? account.user : account.password};
}

void add_token(Mirrors& found, Url place, const std::string& header, const std::string& value,
               const std::string& source) {
    if (value.empty() || value.ends_with(' ')) return;
    place.credentials.clear();
    found.logins.push_back({std::move(place), header, value, {value.substr(value.rfind(' ') + 1)}, source});
}

void add_login_of_url(Mirrors& found, const Url& place) {
    const auto [user, password] = cut(place.credentials, ':');
    add_login(found, place, {percent_decoded(user), percent_decoded(password)}, "the registry's URL");
}

Result<> add_usual_login(Mirrors& found, const Url& place, const Path& home) {
    const auto [user, password] = cut(place.credentials, ':');
    const Path file = variable_or("NETRC", (home / ".netrc").str());
    auto accounts = parse_netrc(TRY(text_of_file(file)));
    const auto& kept = accounts[accounts.contains(place.endpoint.str()) ? place.endpoint.str() : place.endpoint.host];
    if (password.empty() && !kept.password.empty() && (user.empty() || percent_decoded(user) == kept.user)) {
        add_login(found, place, kept, file.str());
    } else {
        add_login_of_url(found, place);
    }
    return {};
}

}  // namespace berm::mirrors
