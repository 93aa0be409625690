#include "git/forge.hpp"

#include "base/encoding.hpp"
#include "base/json.hpp"
#include "base/process.hpp"

namespace berm {
namespace {

// The program starts outside the project, so that it reads none of the project's files or git configuration.
Result<Captured> run_users_program(const Strings& arguments, const std::string& search_path,
                                   std::string_view input = {}) {
    Invocation invocation{arguments, environment_entries(), "/"};
    std::erase_if(invocation.environment, [](const std::string& entry) {
        return contains(std::array{"PATH", "GIT_DIR", "GH_FORCE_TTY", "CLICOLOR_FORCE"}, cut(entry, '=').first);
    });
    invocation.environment.push_back("PATH=" + search_path);
    const auto file = TRY(input_of(input));
    return TRY(Capture::start(invocation, file)).finish();
}

// A name in ~/.ssh/config may stand for the real host.
std::string host_behind_alias(const std::string& name, const std::string& search_path) {
    const auto ssh = find_program("ssh", search_path);
    const auto settings =
        ssh ? run_users_program({ssh->str(), "-G", "--", name}, search_path).value_or(Captured{}).output : "";
    const auto host = cut(after(settings, "\nhostname "), '\n').first;
    if (host == "ssh.github.com" || host == "altssh.gitlab.com") return std::string(cut(host, '.').second);
    return host.empty() ? name : std::string(host);
}

struct HostedProject {
    std::string host;
    std::string path;  // OWNER/NAME, with any groups between

    // Takes a URL, or git's short form for ssh, USER@HOST:PATH.
    static Result<HostedProject> at(const std::string& address, const std::string& search_path) {
        const bool is_url = mentions(address, "://");
        const auto [login, rest] = is_url ? cut(after(address, "://"), '/') : cut(address, ':');
        HostedProject found{lower_case(cut(login.substr(login.rfind('@') + 1), ':').first),
                            Path(rest.substr(rest.starts_with('/') ? 1 : 0)).str()};
        if (found.path.ends_with(".git")) found.path.resize(found.path.size() - 4);
        const auto is_plain = [](std::string_view text) {
            return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
                return std::isalnum(letter) != 0 || contains(std::string_view("-._/"), letter);
            });
        };
        if (!is_plain(found.host) || contains(found.host, '/') || !is_plain(found.path) || !contains(found.path, '/') ||
            Path(found.path).normal().str() != found.path)
            return fail("--pr: {} is not the address of a project at GitHub or GitLab. --remote names another remote",
                        address);
        if (!address.starts_with("http")) found.host = host_behind_alias(found.host, search_path);
        return found;
    }
};

// `gh api` or `glab api`, for one host.
struct ForgeClient {
    Path program;
    std::string host;
    std::string search_path;

    [[nodiscard]] bool is_logged_in() const {
        const auto asked = run_users_program({program.str(), "auth", "status", "--hostname=" + host}, search_path);
        return asked && asked->status == 0;
    }

    Result<Json> call(const std::string& method, const std::string& endpoint, const Json& body = {}) const {
        Strings arguments{program.str(), "api", "--hostname=" + host, "--method=" + method, endpoint};
        if (!body.is_null()) append(arguments, {"--header=Content-Type: application/json", "--input=-"});
        const auto ran = TRY(run_users_program(arguments, search_path, body.is_null() ? "" : json_line(body)));
        auto answer = parse_json(ran.output);
        if (ran.status == 0 && answer) return std::move(*answer);
        // GitHub puts the reason for a refusal where gh does not always show it.
        const auto detail = answer ? text_at(*answer, "/errors/0/message") : "";
        return fail("`{0}` failed at {1}: {2}. `{0} auth status` shows your login, and `{0} auth login` makes one",
                    program.name(), host,
                    ran.status == 0 ? "its answer is not JSON" : last_lines(ran.errors + "\n" + detail));
    }
};

// The names that a forge's JSON has for the parts of a pull request.
struct PullFields {
    const char* number;
    const char* url;
    const char* text;

    [[nodiscard]] Result<PullRequest> read(const Json& value) const {
        PullRequest found{number_at(value, number), text_at(value, url), text_at(value, text)};
        if (found.number == 0 || found.url.empty())
            return fail("the server's answer names no pull request. Look for one in your browser");
        return found;
    }
};

class GitHub : public Forge {
public:
    GitHub(ForgeClient client, const PullRoute& route, const HostedProject& source, const HostedProject& target)
        : client_(std::move(client)),
          pulls_(fmt::format("repos/{}/pulls", target.path)),
          head_(fmt::format("{}:{}", cut(source.path, '/').first, route.branch)),
          base_(route.target_branch) {}

    [[nodiscard]] Result<std::optional<PullRequest>> find() const override {
        const auto listed = TRY(client_.call("GET", fmt::format("{}?state=open&head={}&base={}", pulls_,
                                                                percent_encoded(head_), percent_encoded(base_))));
        const auto& all = array_at(listed, "");
        if (all.empty()) return std::nullopt;
        return std::optional(TRY(fields.read(all.front())));
    }

    [[nodiscard]] Result<PullRequest> open(const NewPullRequest& wanted) const override {
        const boost::json::object body{{"head", to_json(head_)},
                                       {"base", to_json(base_)},
                                       {"title", to_json(wanted.title)},
                                       {"body", to_json(wanted.text)},
                                       {"draft", wanted.is_draft}};
        return fields.read(TRY(client_.call("POST", pulls_, body)));
    }

    Result<> set_text(const PullRequest& request, const std::string& text) const override {
        TRY(client_.call("PATCH", fmt::format("{}/{}", pulls_, request.number),
                         boost::json::object{{"body", to_json(text)}}));
        return {};
    }

private:
    static constexpr PullFields fields{"/number", "/html_url", "/body"};
    ForgeClient client_;
    std::string pulls_;
    std::string head_;
    std::string base_;
};

class GitLab : public Forge {
public:
    GitLab(ForgeClient client, PullRoute route, std::int64_t source, std::int64_t target)
        : client_(std::move(client)), route_(std::move(route)), source_(source), target_(target) {}

    static Result<std::int64_t> id_of(const ForgeClient& client, const HostedProject& project) {
        return number_at(TRY(client.call("GET", "projects/" + percent_encoded(project.path))), "/id");
    }

    [[nodiscard]] Result<std::optional<PullRequest>> find() const override {
        const auto listed = TRY(client_.call(
            "GET", fmt::format("projects/{}/merge_requests?state=opened&source_branch={}&target_branch={}", target_,
                               percent_encoded(route_.branch), percent_encoded(route_.target_branch))));
        for (const auto& one : array_at(listed, "")) {
            // Someone else's fork may have a branch of the same name.
            if (number_at(one, "/source_project_id") == source_) return std::optional(TRY(fields.read(one)));
        }
        return std::nullopt;
    }

    [[nodiscard]] Result<PullRequest> open(const NewPullRequest& wanted) const override {
        const boost::json::object body{{"source_branch", to_json(route_.branch)},
                                       {"target_branch", to_json(route_.target_branch)},
                                       {"target_project_id", target_},
                                       {"title", to_json((wanted.is_draft ? "Draft: " : "") + wanted.title)},
                                       {"description", to_json(wanted.text)}};
        return fields.read(TRY(client_.call("POST", fmt::format("projects/{}/merge_requests", source_), body)));
    }

    Result<> set_text(const PullRequest& request, const std::string& text) const override {
        TRY(client_.call("PUT", fmt::format("projects/{}/merge_requests/{}", target_, request.number),
                         boost::json::object{{"description", to_json(text)}}));
        return {};
    }

private:
    static constexpr PullFields fields{"/iid", "/web_url", "/description"};
    ForgeClient client_;
    PullRoute route_;
    std::int64_t source_;
    std::int64_t target_;
};

// Either program would send a token from the environment to any host, so it must first know the host as its own.
Result<ForgeClient> client_for(const std::string& host, const std::string& search_path) {
    for (const auto& [name, usual_host] : {std::pair{"gh", "github.com"}, {"glab", "gitlab.com"}}) {
        if (host != usual_host) continue;
        if (const auto program = find_program(name, search_path)) return ForgeClient{*program, host, search_path};
        return fail("--pr needs `{0}` for {1}, and it is not on PATH. Install it, and run `{0} auth login`", name,
                    host);
    }
    for (const char* name : {"gh", "glab"}) {
        const auto program = find_program(name, search_path);
        if (ForgeClient client{program.value_or(""), host, search_path}; program && client.is_logged_in())
            return client;
    }
    return fail(
        "--pr: neither `gh` nor `glab` is logged in at {0}. Run `gh auth login --hostname {0}` for GitHub, or `glab "
        "auth login --hostname {0}` for GitLab",
        host);
}

}  // namespace

Result<std::unique_ptr<Forge>> Forge::on(const PullRoute& route, const std::string& search_path) {
    const auto source = TRY(HostedProject::at(route.source_address, search_path));
    const auto target = TRY(HostedProject::at(route.target_address, search_path));
    if (source.host != target.host)
        return fail("--pr: a branch at {} cannot be proposed to {}. --remote names another remote to push to",
                    source.host, target.host);
    const auto client = TRY(client_for(target.host, search_path));
    if (client.program.name() == "gh")
        return std::unique_ptr<Forge>(std::make_unique<GitHub>(client, route, source, target));
    const auto source_id = TRY(GitLab::id_of(client, source));
    const auto target_id = source.path == target.path ? source_id : TRY(GitLab::id_of(client, target));
    return std::unique_ptr<Forge>(std::make_unique<GitLab>(client, route, source_id, target_id));
}

}  // namespace berm
