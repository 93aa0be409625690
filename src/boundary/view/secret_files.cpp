#include "boundary/view/secret_files.hpp"

#include <fcntl.h>

#include "base/files.hpp"

namespace berm {
namespace {

constexpr std::string_view secret_names =
    "id_rsa id_dsa id_ecdsa id_ed25519 .netrc .pypirc .pgpass .git-credentials .htpasswd credentials credentials.json "
    "secrets.json secrets.yml secrets.yaml secrets.toml master.key kubeconfig .dev.vars";
constexpr std::string_view secret_endings = ".p12 .pfx .jks .kdbx .tfstate .tfstate.backup";
// Files with these endings are as often harmless.
constexpr std::string_view doubtful_endings = ".pem .key .npmrc .yarnrc.yml .envrc .tfvars";
constexpr std::string_view sample_words = "example sample template dist defaults schema tmpl";

bool ends_with_one_of(const std::string& name, std::string_view endings) {
    return std::ranges::any_of(split(endings, ' '), [&](std::string_view ending) { return name.ends_with(ending); });
}

bool is_surely_secret(const Path& path) {
    const auto name = lower_case(path.name());
    const auto is_sample = [](std::string_view part) { return contains(split(sample_words, ' '), part); };
    if (is_env_file(name) && name != ".envrc") return std::ranges::none_of(split(name, '.'), is_sample);
    return contains(split(secret_names, ' '), name) || ends_with_one_of(name, secret_endings);
}

// As in `_authToken=abc`, and not `_authToken=${TOKEN}`.
bool sets_a_secret(std::string_view line) {
    const auto lower = lower_case(line);
    const auto separator = contains(lower, '=') ? lower.find('=') : lower.rfind(':');
    if (separator == std::string::npos || contains(lower, '$') || trim(lower.substr(separator + 1)).size() < 8)
        return false;
    return std::ranges::any_of(std::array{"token", "secret", "password", "_auth", "key"},
                               [&](const char* word) { return lower.find(word) < separator; });
}

}  // namespace

bool is_env_file(const Path& path) {
    const auto name = path.name();
    return name == ".env" || name == ".envrc" || name.starts_with(".env.") || name.ends_with(".env");
}

bool has_secret_name(const Path& path) {
    static const auto names = split(secret_names, ' ');
    static const auto endings = [] {
        auto all = split(secret_endings, ' ');
        append(all, split(doubtful_endings, ' '));
        return all;
    }();
    const auto name = lower_case(path.name());
    return is_env_file(name) || contains(names, name) ||
           std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool looks_secret(const Path& file) {
    const bool suspect = has_secret_name(file);
    if (suspect && is_surely_secret(file)) return true;
    if (!S_ISREG(status_of(file).value_or(FileStatus{}).st_mode)) return false;
    const auto opened = open_file(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const auto start = opened ? read_some(opened->get()).value_or("") : "";
    // Source code may quote a key, and is still needed.
    if (suspect || start.starts_with("-----BEGIN ") || file.name().ends_with(".json")) {
        if (mentions(start, "PRIVATE KEY-----")) return true;
    }
    // Keys come in many forms, so such a file is a secret unless it shows that it is public.
    if (ends_with_one_of(lower_case(file.name()), ".pem .key"))
        return !start.empty() && (!mentions(start, "-----BEGIN ") || mentions(start, "PRIVATE"));
    return suspect && (!is_env_file(file) || file.name() == ".envrc") &&
           std::ranges::any_of(split(start, '\n'), sets_a_secret);
}

}  // namespace berm
