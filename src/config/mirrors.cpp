#include "config/mirrors.hpp"

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm {
namespace {

// Later files override earlier ones.
IniValues read_ini(const std::vector<Path>& files, std::string_view separators) {
    IniValues values;
    for (const auto& file : files) {
        for (auto& [key, value] : parse_ini(contents_of(file), separators)) values[key] = std::move(value);
    }
    return values;
}

// Adds the URLs in a value, and returns them as the sandbox gets them.
std::string take_urls(std::string value, Mirrors& mirrors) {
    std::ranges::replace_if(value, [](char letter) { return contains(std::string_view("\"'\t\n"), letter); }, ' ');
    Strings clean;
    for (const auto word : split(value, ' ')) {
        if (word.starts_with('#') || word.starts_with(';')) break;
        auto url = Url::parse(word);
        if (!url) continue;
        clean.push_back(url->str());
        mirrors.urls.push_back(std::move(*url));
    }
    return join(clean, " ");
}

void override_from(const char* variable, std::string& value) {
    if (auto given = environment_variable(variable); !given.empty()) value = std::move(given);
}

Mirrors npm_mirrors(const Path& home) {
    auto own = (home / ".npmrc").str();
    override_from("NPM_CONFIG_USERCONFIG", own);
    auto values = read_ini({"/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", own}, "=");
    override_from("NPM_CONFIG_REGISTRY", values["registry"]);
    override_from("npm_config_registry", values["registry"]);
    override_from("NPM_CONFIG_CAFILE", values["cafile"]);
    Mirrors mirrors{.certificate_files = {values["cafile"]}};
    std::string npmrc;
    for (const auto& [key, value] : values) {
        if (key != "registry" && !(key.starts_with('@') && key.ends_with(":registry"))) continue;
        if (const auto url = take_urls(value, mirrors); !url.empty()) npmrc += fmt::format("{}={}\n", key, url);
    }
    if (npmrc.empty()) return mirrors;
    mirrors.files.push_back({"/etc/berm/npmrc", npmrc});
    mirrors.environment.emplace_back("NPM_CONFIG_GLOBALCONFIG=/etc/berm/npmrc");
    return mirrors;
}

Mirrors pip_mirrors(const Path& home) {
    auto settings = (home / ".config").str();
    override_from("XDG_CONFIG_HOME", settings);
    auto values = read_ini({"/etc/pip.conf", home / ".pip/pip.conf", Path(settings) / "pip/pip.conf",
                            environment_variable("PIP_CONFIG_FILE")},
                           "=:");
    Mirrors mirrors{.certificate_files = {values["cert"]}};
    for (const auto& [key, other_spelling, variable, for_uv] :
         {std::tuple{"index-url", "index_url", "PIP_INDEX_URL", "UV_INDEX_URL"},
          {"extra-index-url", "extra_index_url", "PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"}}) {
        auto value = values.contains(key) ? values[key] : values[other_spelling];
        override_from(variable, value);
        if (const auto urls = take_urls(value, mirrors); !urls.empty()) {
            append(mirrors.environment, {fmt::format("{}={}", variable, urls), fmt::format("{}={}", for_uv, urls)});
        }
    }
    override_from("PIP_TRUSTED_HOST", values["trusted-host"]);
    if (!values["trusted-host"].empty()) mirrors.environment.push_back("PIP_TRUSTED_HOST=" + values["trusted-host"]);
    return mirrors;
}

}  // namespace

IniValues parse_ini(std::string_view text, std::string_view separators) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    IniValues values;
    std::string key;
    for (const auto raw : split(text, '\n')) {
        const auto line = trim(raw);
        if (line.empty() || contains(std::string_view("#;["), line.front())) continue;
        // pip lets a list go on in indented lines.
        if (line.starts_with("http") && line.find("://") <= 5) {
            values[key].append(" ").append(line);
            continue;
        }
        const auto separator = std::min(line.find_first_of(separators), line.size() - 1);
        key = lower_case(trim(line.substr(0, separator)));
        values[key] = trim(line.substr(separator + 1));
    }
    return values;
}

Mirrors find_mirrors(std::string_view preset, const Path& home) {
    if (preset == "npm") return npm_mirrors(home);
    return preset == "pypi" ? pip_mirrors(home) : Mirrors{};
}

}  // namespace berm
