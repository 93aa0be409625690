// The indexes of pip, uv and Poetry.
#include "planner/mirrors/readers.hpp"

namespace berm::mirrors {
namespace {

Strings blank_separated(std::string text) {
    std::ranges::replace_if(text, [](char letter) { return contains(std::string_view("\"'\t\n"), letter); }, ' ');
    Strings words;
    for (const auto word : split(text, ' ')) {
        if (word.starts_with('#') || word.starts_with(';')) break;
        words.emplace_back(word);
    }
    return words;
}

// Returns the URL as the sandbox gets it, or nothing for what is no URL.
Result<std::string> add_python_index(Mirrors& found, const Path& home, std::string_view text,
                                     const Account& account = {}, const std::string& source = {}) {
    const auto url = Url::parse(text);
    if (!url) return "";
    found.urls.push_back(*url);
    const auto place = above_index(*url, {"simple", "+simple"});
    if (!account.password.empty()) add_login(found, place, account, source);
    TRY(add_usual_login(found, place, home));
    return url->str();
}

struct UvIndex {
    std::string name;
    std::string url;
    bool is_default = false;
    bool is_explicit = false;
};

// In the order in which uv asks them.
Result<std::vector<UvIndex>> uv_indexes(const Path& home) {
    std::vector<UvIndex> indexes;
    const auto add_listed = [&](const std::string& text, bool is_default) {
        for (const auto& word : blank_separated(text)) {
            const bool is_named = word.find('=') < word.find("://");
            const auto [name, url] = cut(word, '=');
            indexes.push_back({is_named ? std::string(name) : "", is_named ? std::string(url) : word, is_default});
        }
    };
    for (const char* variable : {"UV_INDEX", "UV_EXTRA_INDEX_URL"}) add_listed(environment_variable(variable), false);
    for (const char* variable : {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}) add_listed(environment_variable(variable), true);
    for (const Path file : {variable_or("UV_CONFIG_FILE", (settings_folder(home) / "uv/uv.toml").str()),
                            std::string("/etc/uv/uv.toml")}) {
        auto values = TRY(values_of_toml(file));
        for (int number = 0; values.contains(fmt::format("index.{}.url", number)); ++number) {
            const auto field = [&](const char* name) { return values[fmt::format("index.{}.{}", number, name)]; };
            indexes.push_back({field("name"), field("url"), field("default") == "true", field("explicit") == "true"});
        }
        for (const std::string table : {"", "pip."}) {
            add_listed(values[table + "extra-index-url"], false);
            add_listed(values[table + "index-url"], true);
        }
    }
    return indexes;
}

Result<> add_uv(Mirrors& found, const Path& home) {
    std::string settings;
    Strings names;
    bool has_default = false;
    for (const auto& index : TRY(uv_indexes(home))) {
        if ((!index.name.empty() && contains(names, index.name)) || (index.is_default && has_default)) continue;
        const auto prefix = "UV_INDEX_" + as_in_variable(index.name);
        const Account account{environment_variable(prefix + "_USERNAME"), environment_variable(prefix + "_PASSWORD")};
        const auto url = TRY(add_python_index(found, home, index.url, account, prefix + "_PASSWORD"));
        if (url.empty()) continue;
        names.push_back(index.name);
        has_default = has_default || index.is_default;
        settings += fmt::format("[[index]]\nurl = {}\ndefault = {}\nexplicit = {}\n", in_quotes(url), index.is_default,
                                index.is_explicit);
        if (!index.name.empty()) settings += fmt::format("name = {}\n", in_quotes(index.name));
    }
    if (!settings.empty()) found.home_files.push_back({".config/uv/uv.toml", settings});
    return {};
}

Result<> add_pip(Mirrors& found, const Path& home, bool serves_uv) {
    IniValues values;
    // Later files override earlier ones.
    for (const auto& file : {Path("/etc/pip.conf"), home / ".pip/pip.conf", settings_folder(home) / "pip/pip.conf",
                             Path(environment_variable("PIP_CONFIG_FILE"))}) {
        for (const auto& [given, value] : parse_ini(TRY(text_of_file(file)), "=:")) {
            auto key = given;
            std::ranges::replace(key, '_', '-');
            values[key] = value;
        }
    }
    found.certificate_files = {values["cert"]};
    for (const char* key : {"index-url", "extra-index-url"}) {
        Strings urls;
        for (const auto& word : blank_separated(variable_or("PIP_" + as_in_variable(key), values[key]))) {
            if (auto url = TRY(add_python_index(found, home, word)); !url.empty()) urls.push_back(std::move(url));
        }
        if (urls.empty()) continue;
        const auto setting = fmt::format("{}={}", as_in_variable(key), join(urls, " "));
        found.environment.push_back("PIP_" + setting);
        if (serves_uv) found.environment.push_back("UV_" + setting);
    }
    if (const auto hosts = variable_or("PIP_TRUSTED_HOST", values["trusted-host"]); !hosts.empty())
        found.environment.push_back("PIP_TRUSTED_HOST=" + join(blank_separated(hosts), " "));
    return {};
}

// Poetry's logins go by a name. The user's settings must say which URL has it, or a project could claim the name.
Result<> add_poetry(Mirrors& found, const Path& home) {
    const Path folder = variable_or("POETRY_CONFIG_DIR", (settings_folder(home) / "pypoetry").str());
    auto values = TRY(values_of_toml(folder / "config.toml"));
    values.merge(TRY(values_of_toml(folder / "auth.toml")));
    auto names = names_under(values, "repositories");
    append(names, names_in_variables("POETRY_REPOSITORIES_", "_URL"));
    for (const auto& name : names) {
        const auto setting = [&](const char* table, const char* field) {
            const auto key = fmt::format("{}.{}.{}", table, name, field);
            return variable_or("POETRY_" + as_in_variable(key), values[key]);
        };
        const auto url = setting("repositories", "url");
        // PyPI takes uploads at /legacy.
        if (Path(url).name() == "legacy") continue;
        TRY(add_python_index(found, home, url, {setting("http-basic", "username"), setting("http-basic", "password")},
                             "Poetry's settings"));
    }
    return {};
}

}  // namespace

Result<Mirrors> of_python(const Path& home) {
    Mirrors found;
    TRY(add_uv(found, home));
    TRY(add_pip(found, home, found.urls.empty()));
    TRY(add_poetry(found, home));
    return found;
}

}  // namespace berm::mirrors
