// The registries of npm, pnpm, Yarn and Bun. The settings of the last two are first put in the terms of an .npmrc.
#include "base/encoding.hpp"
#include "planner/mirrors/readers.hpp"
#include "toml/toml_file.hpp"

namespace berm::mirrors {
namespace {

constexpr const char* public_npm_registry = "https://registry.npmjs.org/";

struct NpmSettings {
    IniValues registries;                     // by "registry" or "@scope:registry"
    std::map<std::string, IniValues> logins;  // by "//HOST/PATH", or "" for the default registry; with their "source"
    std::string cafile;

    void set_login(std::string_view url, const std::string& key, std::string_view value, const Path& file) {
        if (value.empty()) return;
        auto& login = logins[std::string(url.substr(std::min(url.find("//"), url.size())))];
        login[key] = value;
        login["source"] = file.str();
    }
};

// Without its quotes, or without a comment.
std::string_view bare_value(std::string_view value, std::string_view comment_marks) {
    if (value.starts_with('"') || value.starts_with('\'')) return cut(value.substr(1), value.front()).first;
    return trim(value.substr(0, value.find_first_of(comment_marks)));
}

void read_npmrc(std::string_view text, const Path& file, NpmSettings& settings) {
    for (const auto& [given, raw] : ini_entries(text, "=")) {
        const auto key = lower_case(given);
        const auto value = bare_value(raw, "#;");
        const auto colon = key.rfind(':');
        if (key == "registry" || (key.starts_with('@') && key.ends_with(":registry"))) {
            settings.registries[key] = value;
        } else if (key == "cafile") {
            settings.cafile = value;
        } else if (key.starts_with("//") && colon != std::string::npos) {
            settings.set_login(given.substr(0, colon), key.substr(colon + 1), value, file);
        } else if (key == "_auth" || key == "_authtoken") {
            settings.set_login("", key, value, file);
        }
    }
}

// The plain values of nested YAML maps, by the keys that lead to their map.
std::map<Strings, IniValues> yaml_maps(std::string_view text) {
    std::map<Strings, IniValues> maps;
    Strings keys;
    std::vector<std::size_t> depths;
    for (const auto raw : split(text, '\n')) {
        const auto line = std::string(trim(raw)) + " ";
        const auto colon = line.find(": ");
        if (line.starts_with('#') || colon == std::string::npos) continue;
        const auto depth = raw.find_first_not_of(" \t");
        for (; !depths.empty() && depths.back() >= depth; depths.pop_back()) keys.pop_back();
        const std::string key(bare_value(trim(std::string_view(line).substr(0, colon)), ""));
        maps[keys][key] = bare_value(trim(std::string_view(line).substr(colon + 1)), "#");
        keys.push_back(key);
        depths.push_back(depth);
    }
    return maps;
}

Result<> read_yarnrc(const Path& file, NpmSettings& settings) {
    auto maps = yaml_maps(TRY(text_of_file(file)));
    const auto usual = maps[{}]["npmRegistryServer"];
    for (auto& [keys, values] : maps) {
        const auto is_in = [&, &path = keys](const char* map) { return path.size() == 2 && path.front() == map; };
        if (!keys.empty() && !is_in("npmScopes") && !is_in("npmRegistries")) continue;
        auto url = is_in("npmRegistries") ? keys.back() : values["npmRegistryServer"];
        if (!url.empty() && !is_in("npmRegistries"))
            settings.registries[keys.empty() ? "registry" : "@" + keys.back() + ":registry"] = url;
        if (url.empty()) url = usual.empty() ? public_npm_registry : usual;
        const auto ident = filled_in(values["npmAuthIdent"]);
        settings.set_login(filled_in(url), "_authtoken", values["npmAuthToken"], file);
        settings.set_login(filled_in(url), "_auth", contains(ident, ':') ? to_base64(ident) : ident, file);
    }
    return {};
}

Result<> read_bunfig(const Path& file, NpmSettings& settings) {
    auto values = TRY(values_of_toml(file));
    const auto value_of = [&](const std::string& key) {
        const auto& value = values[key];
        return value.starts_with('$') && !value.starts_with("${") ? environment_variable(value.substr(1)) : value;
    };
    IniValues tables{{"install.registry", "registry"}};
    for (const auto& scope : names_under(values, "install.scopes"))
        tables["install.scopes." + scope] = (scope.starts_with('@') ? "" : "@") + scope + ":registry";
    for (const auto& [table, key] : tables) {
        const auto url = value_of(table) + value_of(table + ".url");
        if (url.empty()) continue;
        settings.registries[key] = url;
        settings.set_login(url, "_authtoken", value_of(table + ".token"), file);
        settings.set_login(url, "username", value_of(table + ".username"), file);
        settings.set_login(url, "_password", to_base64(value_of(table + ".password")), file);
    }
    return {};
}

// Every login of the user's on a registry's host, since its files may lie under another path than its lists.
void add_npm_logins(Mirrors& found, NpmSettings& settings, const Url& registry, bool is_default) {
    const auto account_in = [](std::string_view pair) {
        return Account{std::string(cut(pair, ':').first), std::string(cut(pair, ':').second)};
    };
    add_login_of_url(found, registry);
    for (auto& [key, login] : settings.logins) {
        auto place = key.empty() && is_default ? registry : url_filled_in((registry.secure ? "https:" : "http:") + key);
        if (!place) continue;
        // Yarn's own name for the public registry.
        if (registry.endpoint.host == "registry.yarnpkg.com" && place->endpoint.host == "registry.npmjs.org")
            place->endpoint.host = registry.endpoint.host;
        if (place->endpoint.str() != registry.endpoint.str()) continue;
        const auto decoded = [&, &values = login](const char* name) {
            return from_base64(filled_in(values[name])).value_or("");
        };
        const auto& source = login["source"];
        add_token(found, *place, "Authorization", "Bearer " + filled_in(login["_authtoken"]), source);
        add_login(found, *place, account_in(decoded("_auth")), source);
        if (const auto password = decoded("_password"); !password.empty())
            add_login(found, *place, {filled_in(login["username"]), password}, source);
    }
}

// A token goes to the host that the user's file gives it, so a project cannot lead one elsewhere.
void add_projects_registries(Mirrors& found, NpmSettings& settings, const Path& project) {
    NpmSettings named;
    const auto file = project / ".npmrc";
    read_npmrc(read_settings_file(file).value_or(std::nullopt).value_or(""), file, named);
    const auto yarnrc = read_settings_file(project / ".yarnrc.yml").value_or(std::nullopt).value_or("");
    for (auto& [keys, values] : yaml_maps(yarnrc)) named.registries[join(keys, " ")] = values["npmRegistryServer"];
    for (const auto& [key, text] : named.registries) {
        const auto url = Url::parse(text);
        if (!url || !url->secure) continue;
        const auto known = found.logins.size();
        const Url host{true, url->endpoint};
        add_npm_logins(found, settings, host, false);
        if (found.logins.size() > known) found.urls.push_back(host);
    }
}

void point_npm_at(Mirrors& found, const IniValues& registries) {
    if (registries.empty()) return;
    std::string npmrc;
    std::string scopes;
    std::string yarnrc;
    for (const auto& [key, url] : registries) {
        npmrc += fmt::format("{}={}\n", key, url);
        const auto server = fmt::format("npmRegistryServer: {}\n", in_quotes(url));
        if (key == "registry") {
            yarnrc = server;
            found.environment.push_back("COREPACK_NPM_REGISTRY=" +
                                        (url.ends_with('/') ? url.substr(0, url.size() - 1) : url));
        } else {
            scopes += fmt::format("  {}:\n    {}", in_quotes(cut(key, ':').first.substr(1)), server);
        }
    }
    // The variable holds even if a task writes its own ~/.npmrc. Bun and Yarn read only the home.
    found.files.push_back({"/etc/berm/npmrc", npmrc});
    found.environment.emplace_back("NPM_CONFIG_GLOBALCONFIG=/etc/berm/npmrc");
    found.home_files = {{".npmrc", npmrc}, {".yarnrc.yml", yarnrc + (scopes.empty() ? "" : "npmScopes:\n" + scopes)}};
}

}  // namespace

Result<Mirrors> of_npm(const Path& home, const Path& project) {
    NpmSettings settings;
    // Later files override earlier ones.
    for (const Path file : {"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"})
        read_npmrc(TRY(text_of_file(file)), file, settings);
    for (const auto& folder : {home, settings_folder(home)}) TRY(read_bunfig(folder / ".bunfig.toml", settings));
    TRY(read_yarnrc(home / ".yarnrc.yml", settings));
    for (const auto& file :
         {settings_folder(home) / "pnpm/rc", Path(variable_or("NPM_CONFIG_USERCONFIG", (home / ".npmrc").str()))})
        read_npmrc(TRY(text_of_file(file)), file, settings);
    auto& usual = settings.registries["registry"];
    usual = variable_or("npm_config_registry", variable_or("NPM_CONFIG_REGISTRY", usual));

    Mirrors found{.certificate_files = {variable_or("NPM_CONFIG_CAFILE", settings.cafile)}};
    IniValues shown;
    for (const auto& [key, text] : settings.registries) {
        const auto url = url_filled_in(text);
        if (!url) continue;
        found.urls.push_back(*url);
        shown[key] = url->str();
        add_npm_logins(found, settings, *url, key == "registry");
    }
    for (const char* url : {public_npm_registry, "https://registry.yarnpkg.com/"})
        add_npm_logins(found, settings, TRY(Url::parse(url)), usual.empty());
    if (!project.empty()) add_projects_registries(found, settings, project);
    point_npm_at(found, shown);
    return found;
}

}  // namespace berm::mirrors
