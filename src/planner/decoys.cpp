#include "planner/decoys.hpp"

#include "base/encoding.hpp"

namespace berm {
namespace {

struct Decoy {
    const char* path;
    const char* title;
    const char* content;  // {0} is a short random word, and {1} a long one
};

// Not .npmrc, .netrc or .pypirc: installers read those with no ill will.
constexpr const char* ssh_key = "-----BEGIN OPENSSH PRIVATE KEY-----\n{1}\n-----END OPENSSH PRIVATE KEY-----\n";
constexpr std::array decoys{
    Decoy{".ssh/id_ed25519", "SSH key", ssh_key},
    Decoy{".ssh/id_rsa", "SSH key", ssh_key},
    Decoy{".aws/credentials", "AWS keys", "[default]\naws_access_key_id = AKIA{0}\naws_secret_access_key = {1:.40}\n"},
    Decoy{".config/gh/hosts.yml", "GitHub token", "github.com:\n    oauth_token: gho_{1:.36}\n"},
    Decoy{".git-credentials", "git passwords", "https://git:ghp_{1:.36}@github.com\n"},
    Decoy{".kube/config", "Kubernetes login",
          "apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n    token: {1}\n"},
    Decoy{".docker/config.json", "Docker login",
          R"({{"auths": {{"https://index.docker.io/v1/": {{"auth": "{1}"}}}}}})"},
    Decoy{".config/gcloud/application_default_credentials.json", "Google Cloud login",
          R"({{"type": "authorized_user", "client_id": "{0}", "refresh_token": "{1}"}})"},
};

}  // namespace

void plant_decoys(Plan& plan) {
    for (const auto& decoy : decoys) {
        // What the user showed on purpose is no decoy.
        const auto covers_it = [&](const Share& share) { return share.target.contains(plan.home / decoy.path); };
        if (std::ranges::any_of(plan.shares, covers_it) || plan.project.contains(plan.home / decoy.path)) continue;
        plan.home_files.push_back(
            {decoy.path, fmt::format(fmt::runtime(decoy.content), random_hex(8), random_hex(32)), 0600});
        plan.decoys.emplace_back(decoy.path);
    }
}

std::string_view decoy_title(const Path& path) {
    return std::ranges::find(decoys, path.str(), &Decoy::path)->title;
}

}  // namespace berm
