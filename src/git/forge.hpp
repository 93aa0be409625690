#pragma once

// Pull requests at GitHub and merge requests at GitLab. The user's `gh` or `glab` makes each call, and holds the login.

#include <memory>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// The two ends of a pull request. The addresses are git's, and differ for a fork.
struct PullRoute {
    std::string source_address;
    std::string branch;
    std::string target_address;
    std::string target_branch;
};

struct PullRequest {
    std::int64_t number = 0;
    std::string url;
    std::string text;
};

struct NewPullRequest {
    std::string title;
    std::string text;
    bool is_draft = false;
};

class Forge {
public:
    // `search_path` is where the user's programs are looked for.
    static Result<std::unique_ptr<Forge>> on(const PullRoute& route, const std::string& search_path);

    Forge() = default;
    Forge(const Forge&) = delete;
    Forge& operator=(const Forge&) = delete;
    virtual ~Forge() = default;

    // The route's open pull request, if it has one.
    [[nodiscard]] virtual Result<std::optional<PullRequest>> find() const = 0;
    [[nodiscard]] virtual Result<PullRequest> open(const NewPullRequest& wanted) const = 0;
    virtual Result<> set_text(const PullRequest& request, const std::string& text) const = 0;
};

}  // namespace berm
