#pragma once

// A remote of the user's repository, reached from the host with their own credentials.

#include "git/history.hpp"

namespace berm {

class Remote {
public:
    // `named`, or else the remote that the checkout's branch follows, `origin`, or the only one.
    static Result<Remote> to_fetch_from(const Repository& repository, const std::optional<std::string>& named);
    // `named`, or else the remote that git is told to push to, `origin`, or the one to fetch from.
    static Result<Remote> to_push_to(const Repository& repository, const std::optional<std::string>& named);

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string address() const { return without_credentials(url_); }

    // Fetches a branch's commits, and moves no ref. Nothing if the remote has no such branch.
    [[nodiscard]] Result<std::optional<ObjectId>> fetch_branch(const std::string& branch) const;
    // Fetches a pull request of GitHub or a merge request of GitLab into refs/berm-pulls/REMOTE/NUMBER.
    [[nodiscard]] Result<ObjectId> fetch_pull_request(std::uint64_t number) const;

    enum class Branch : std::uint8_t { must_be_new, may_advance };
    // Pushes that one commit's history, and never replaces a commit of the remote's.
    Result<> push(const ObjectId& commit, const std::string& branch, Branch how) const;
    // Does the work of Git LFS's hook, since no hook runs.
    Result<> push_large_files(const ObjectId& commit) const;

private:
    Remote(Git git, std::string name, std::string url)
        : git_(std::move(git)), name_(std::move(name)), url_(std::move(url)) {}
    static Result<Remote> first_of(const Repository& repository, const std::optional<std::string>& named,
                                   const Strings& usual);
    Result<std::string> talk(const Git& git, const Strings& arguments) const;
    [[nodiscard]] Result<std::map<std::string, ObjectId>> find_refs(const Strings& refs) const;
    Result<> fetch(const std::string& refspec) const;

    Git git_;
    std::string name_;
    std::string url_;
};

// The checkout's branch, and what it follows. Each is empty where there is none.
struct Upstream {
    std::string local_branch;
    std::string remote;
    std::string branch;
};
Result<Upstream> upstream_of_checkout(const Repository& repository);

// Whether git would take the text for an address, and not a folder.
bool is_repository_url(std::string_view text);

// A short number never means a commit or a tag, or someone could make one that is checked in the pull request's place.
std::optional<std::uint64_t> pull_request_number(std::string_view word);

}  // namespace berm
