#include "helpers/inspect/feature_names.hpp"

#include <array>

#include "base/image_name.hpp"

namespace berm {
namespace {

constexpr std::string_view kept_short_ids =
    "aws-cli azure-cli desktop-lite docker-in-docker docker-from-docker dotnet git git-lfs github-cli java "
    "kubectl-helm-minikube node powershell python ruby rust sshd terraform";

struct MovedId {
    std::string_view old_id;
    std::string_view feature;
    std::string_view option;
};
constexpr std::array<MovedId, 5> moved_ids{{{"golang", "go", ""},
                                            {"common", "common-utils", ""},
                                            {"gradle", "java", "INSTALLGRADLE=true"},
                                            {"maven", "java", "INSTALLMAVEN=true"},
                                            {"jupyterlab", "python", "INSTALLJUPYTERLAB=true"}}};

MovedId place_of_short_id(std::string_view id) {
    const auto* moved = std::ranges::find(moved_ids, id, &MovedId::old_id);
    if (moved != moved_ids.end()) return *moved;
    return contains(split(kept_short_ids, ' '), id) ? MovedId{id, id, ""} : MovedId{};
}

}  // namespace

Result<std::optional<std::string>> normal_feature_id(std::string_view written, const Path& folder) {
    auto id = lower_case(written);
    const auto brief = written.substr(0, 100);
    if (inert(written) != written || contains(written, ' ')) return fail("'{}' is not a feature's name", brief);
    if (id.starts_with("./") || id.starts_with("../") || id.starts_with('/')) {
        // No id has a blank, so none that leaves this top can come back into it.
        const Path top = "/the project";
        const auto path = id.starts_with('/') ? top : (top / folder / written).normal();
        if (!top.contains(path) || path == top) return fail("{} is not a folder inside the project", brief);
        return std::optional("./" + path.relative_to(top).str());
    }
    if (mentions(id, "://")) {
        const auto url = Url::parse(written);
        if (!url || !url->secure || !url->credentials.empty())
            return fail("a feature's URL must be https, with no login in it");
        return std::optional(std::string(written));
    }
    if (const auto feature = place_of_short_id(id).feature; !feature.empty())
        return std::optional(fmt::format("ghcr.io/devcontainers/features/{}:1", feature));
    if (id.ends_with(':')) id.pop_back();
    const auto host = cut(id, '/').first;
    if (host == id || (host.find_first_of(".:") == std::string_view::npos && host != "localhost")) return std::nullopt;
    return std::optional(TRY(ImageName::parse(id)).str());
}

std::string variable_of_option(std::string_view name) {
    std::string variable;
    for (const unsigned char letter : name)
        variable += std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_';
    const auto first_letter = std::min(variable.find_first_not_of("0123456789_"), variable.size());
    return first_letter == 0 && !variable.empty() ? variable : "_" + variable.substr(first_letter);
}

std::string option_implied_by(std::string_view written) {
    return std::string(place_of_short_id(lower_case(written)).option);
}

}  // namespace berm
