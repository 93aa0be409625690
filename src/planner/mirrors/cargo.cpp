// Cargo's registries, and the source that replaces crates.io.
#include "planner/mirrors/readers.hpp"

namespace berm::mirrors {
namespace {

// The name without ".toml" is the older one, and wins.
Path cargo_file(const Path& folder, const std::string& name) {
    return exists(folder / name) ? folder / name : folder / (name + ".toml");
}

// Returns the index as the sandbox gets it, or nothing for what is no URL.
std::string add_cargo_index(Mirrors& found, std::string_view text, const std::string& token,
                            const std::string& source) {
    const std::string_view kind = text.starts_with("sparse+") ? "sparse+" : "";
    const auto url = Url::parse(text.substr(kind.size()));
    if (!url) return "";
    found.urls.push_back(*url);
    add_token(found, above_index(*url, {"index"}), "Authorization", token, source);
    add_login_of_url(found, above_index(*url, {"index"}));
    return in_quotes(std::string(kind) + url->str());
}

}  // namespace

Result<Mirrors> of_cargo(const Path& home) {
    const Path folder = variable_or("CARGO_HOME", (home / ".cargo").str());
    const auto credentials = cargo_file(folder, "credentials");
    auto values = TRY(values_of_toml(credentials));
    values.merge(TRY(values_of_toml(cargo_file(folder, "config"))));
    Mirrors found{.certificate_files = {values["http.cainfo"]}};

    auto names = names_under(values, "registries");
    append(names, names_in_variables("CARGO_REGISTRIES_", "_INDEX"));
    std::string settings;
    Strings known;
    for (const auto& name : names) {
        if (contains(known, name)) continue;
        const auto variable = "CARGO_REGISTRIES_" + as_in_variable(name);
        const auto token = variable_or(variable + "_TOKEN", values["registries." + name + ".token"]);
        const auto index =
            add_cargo_index(found, variable_or(variable + "_INDEX", values["registries." + name + ".index"]), token,
                            "Cargo's credentials");
        if (index.empty()) continue;
        known.push_back(name);
        settings += fmt::format("[registries.{}]\nindex = {}\n", in_quotes(name), index);
        // Cargo asks nothing of a registry that requires a login until it has a token.
        if (!token.empty()) settings += "token = \"berm-placeholder\"\ncredential-provider = \"cargo:token\"\n";
    }
    IniValues sources;
    for (const auto& name : names_under(values, "source")) {
        const auto index = add_cargo_index(found, values["source." + name + ".registry"], "", "");
        sources[name] = index.empty() ? "" : fmt::format("registry = {}\n", index);
        if (!index.empty()) known.push_back(name);
    }
    for (auto& [name, lines] : sources) {
        // A folder of vendored crates is not in the sandbox.
        if (const auto& other = values["source." + name + ".replace-with"];
            contains(known, other) && (name == "crates-io" || !lines.empty()))
            lines += fmt::format("replace-with = {}\n", in_quotes(other));
        if (!lines.empty()) settings += fmt::format("[source.{}]\n{}", in_quotes(name), lines);
    }
    if (!settings.empty()) found.home_files.push_back({".cargo/config.toml", settings});
    return found;
}

}  // namespace berm::mirrors
