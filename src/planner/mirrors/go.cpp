// Go's module proxies, from the variables and from what `go env -w` wrote.
#include "planner/mirrors/readers.hpp"

namespace berm::mirrors {

Result<Mirrors> of_go(const Path& home) {
    auto values = parse_ini(TRY(text_of_file(variable_or("GOENV", (settings_folder(home) / "go/env").str()))), "=");
    const auto setting = [&](const char* name) { return variable_or(name, values[lower_case(name)]); };
    Mirrors found;
    const auto listed = setting("GOPROXY");
    std::string proxies;
    for (std::string_view rest = listed; !rest.empty();) {
        // Go takes the next after a comma if a module is not found, and after a bar on any error.
        const auto end = std::min(rest.find_first_of(",|"), rest.size());
        const std::string entry(trim(rest.substr(0, end)));
        const auto separator = rest.substr(end, 1);
        rest.remove_prefix(end + separator.size());
        if (entry == "direct" || entry == "off") {
            proxies.append(entry).append(separator);
        } else if (const auto url = Url::parse(!mentions(entry, "://") ? "https://" + entry : entry)) {
            found.urls.push_back(*url);
            TRY(add_usual_login(found, *url, home));
            proxies.append(url->str()).append(separator);
        }
    }
    if (!proxies.empty()) found.environment.push_back("GOPROXY=" + proxies);
    for (const char* name : {"GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB"}) {
        if (const auto value = setting(name); !value.empty() && !contains(value, '@'))
            found.environment.push_back(fmt::format("{}={}", name, value));
    }
    return found;
}

}  // namespace berm::mirrors
