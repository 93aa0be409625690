#include "git/remote.hpp"

#include "base/files.hpp"

namespace berm {
namespace {

bool is_program_for_remotes(const GitConfig::Entry& entry, const std::string& remote) {
    const ConfigKey key(entry.key);
    if (key.section == "credential")
        return key.field == "helper" && !contains(std::array{"", "cache", "store"}, entry.value);
    if (key.section == "remote")
        return key.name == remote && contains(std::array{"uploadpack", "receivepack", "vcs"}, key.field);
    return contains(std::array{"core.sshcommand", "core.askpass", "core.gitproxy", "core.alternaterefscommand"},
                    entry.key);
}

// The repository's safe git, but with the network and the user's ways to log in.
Result<Git> git_with_network(const Repository& repository, const std::string& remote) {
    const auto& config = repository.config;
    for (const auto& entry : config.entries()) {
        // To pass over such a setting could log the user in as someone else.
        if (!entry.trusted && is_program_for_remotes(entry, remote) && entry.value != config.get_trusted(entry.key))
            return fail(
                "this repository's own git configuration sets {}, and berm runs no program that it names. Move the "
                "setting to your ~/.gitconfig, where `includeIf` can keep it to this repository",
                entry.key);
    }
    auto settings = config.safe_settings();
    std::erase_if(settings, [](const auto& setting) {
        return contains(std::array{"core.sshcommand", "core.askpass", "credential.helper", "lfs.url"}, setting.first);
    });
    append(settings, {{"fetch.fsckobjects", "true"},
                      {"fetch.fsck.zeropaddedfilemode", "ignore"},
                      {"fetch.fsck.badtimezone", "ignore"}});
    Strings variables{"GIT_DIR=" + repository.git_directory.str(), "GIT_ALLOW_PROTOCOL=https:http:ssh:git:file",
                      "GIT_TERMINAL_PROMPT=1"};
    for (const auto& entry : environment_entries()) {
        const auto begins = [&](const char* prefix) { return entry.starts_with(prefix); };
        if (std::ranges::any_of(std::array{"GIT_SSH", "GIT_SSL_", "GIT_ASKPASS=", "GIT_TERMINAL_PROMPT="}, begins))
            variables.push_back(entry);
    }
    return TRY(Git::find(repository.top)).with_variables(variables).with_settings(settings);
}

// A remote that is a folder would run its own hooks, on this machine.
Git without_folders(const Git& git) {
    return git.with_variables({"GIT_ALLOW_PROTOCOL=https:http:ssh"});
}

}  // namespace

Result<Upstream> upstream_of_checkout(const Repository& repository) {
    const auto head = TRY(repository.git.ask({"symbolic-ref", "--quiet", "HEAD"})).value_or("");
    Upstream found{std::string(after(trim(head), "refs/heads/"))};
    const auto setting = [&](const char* field) {
        return repository.config.get(fmt::format("branch.{}.{}", found.local_branch, field)).value_or("");
    };
    if (const auto remote = setting("remote"); repository.config.get(fmt::format("remote.{}.url", remote))) {
        const auto ref = setting("merge");
        found.remote = remote;
        found.branch = after(ref, "refs/heads/");
    }
    return found;
}

Result<Remote> Remote::first_of(const Repository& repository, const std::optional<std::string>& named,
                                const Strings& usual) {
    const auto listing = TRY(repository.git.run({"remote"}));
    const auto lines = split(listing, '\n');
    const Strings all(lines.begin(), lines.end());
    if (all.empty()) return fail("this repository has no remote. Add one with `git remote add origin URL`");
    auto wanted = named ? Strings{*named} : usual;
    if (!named && all.size() == 1) wanted.push_back(all.front());
    const auto name = std::ranges::find_first_of(wanted, all);
    if (name == wanted.end())
        return fail("this repository has no remote named {}. Give --remote one of these: {}", named.value_or("origin"),
                    some_of(all));
    const auto url = TRY(repository.git.run({"remote", "get-url", "--", *name}));
    return Remote(TRY(git_with_network(repository, *name)), *name, std::string(trim(url)));
}

Result<Remote> Remote::to_fetch_from(const Repository& repository, const std::optional<std::string>& named) {
    return first_of(repository, named, {TRY(upstream_of_checkout(repository)).remote, "origin"});
}

Result<Remote> Remote::to_push_to(const Repository& repository, const std::optional<std::string>& named) {
    const auto upstream = TRY(upstream_of_checkout(repository));
    const auto& config = repository.config;
    return first_of(repository, named,
                    {config.get(fmt::format("branch.{}.pushremote", upstream.local_branch)).value_or(""),
                     config.get("remote.pushdefault").value_or(""), "origin", upstream.remote});
}

Result<std::string> Remote::talk(const Git& git, const Strings& arguments) const {
    auto output = git.run(arguments);
    if (output) return output;
    auto reason = output.error().message;
    if (const auto at = reason.find(url_); at != std::string::npos) reason.replace(at, url_.size(), address());
    return fail("{}. Check that your own git can do that at {}, {}", reason, name_, address());
}

Result<std::map<std::string, ObjectId>> Remote::find_refs(const Strings& refs) const {
    Strings arguments{"ls-remote", "--", name_};
    append(arguments, refs);
    const auto listing = TRY(talk(git_, arguments));
    std::map<std::string, ObjectId> found;
    for (const auto line : split(listing, '\n')) {
        // git also lists the refs that only end in such a name.
        if (const auto [id, ref] = cut(line, '\t'); contains(refs, ref)) found.emplace(ref, TRY(ObjectId::parse(id)));
    }
    return found;
}

Result<> Remote::fetch(const std::string& refspec) const {
    TRY(talk(git_, {"fetch", "--quiet", "--no-tags", "--no-prune", "--no-filter", "--no-recurse-submodules",
                    "--no-write-fetch-head", "--no-auto-gc", "--refmap=", "--", name_, refspec}));
    return {};
}

Result<std::optional<ObjectId>> Remote::fetch_branch(const std::string& branch) const {
    const auto found = TRY(find_refs({"refs/heads/" + branch}));
    if (found.empty()) return std::nullopt;
    const auto& [ref, tip] = *found.begin();
    if (!TRY(find_commit(git_, tip.str()))) TRY(fetch(ref));
    return std::optional(tip);
}

Result<ObjectId> Remote::fetch_pull_request(std::uint64_t number) const {
    const auto found =
        TRY(find_refs({fmt::format("refs/pull/{}/head", number), fmt::format("refs/merge-requests/{}/head", number)}));
    if (found.empty())
        return fail("{0}, {1}, has no pull request {2}. --remote names another remote, and heads/{2} a branch", name_,
                    address(), number);
    const auto own = fmt::format("refs/berm-pulls/{}/{}", name_, number);
    TRY(fetch(fmt::format("+{}:{}", found.begin()->first, own)));
    return git_.run_for_id({"rev-parse", "--verify", own + "^{commit}"});
}

Result<> Remote::push(const ObjectId& commit, const std::string& branch, Branch how) const {
    const auto ref = "refs/heads/" + branch;
    Strings arguments{"push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"};
    // With nothing after its colon, the lease holds only while there is no such branch.
    if (how == Branch::must_be_new) arguments.push_back(fmt::format("--force-with-lease={}:", ref));
    append(arguments, {"--", name_, fmt::format("{}:{}", commit, ref)});
    TRY(talk(without_folders(git_), arguments));
    return {};
}

Result<> Remote::push_large_files(const ObjectId& commit) const {
    TRY(talk(without_folders(git_), {"lfs", "push", "--", name_, commit.str()}));
    return {};
}

bool is_repository_url(std::string_view text) {
    // As git reads it: "host:path" is ssh, unless a slash comes first.
    return contains(text, ':') && text.find(':') < text.find('/') && !exists(text);
}

std::optional<std::uint64_t> pull_request_number(std::string_view word) {
    constexpr std::size_t shortest_commit_id = 7;
    if (word.starts_with('#') || word.starts_with('!')) return parse_unsigned(word.substr(1));
    return word.size() < shortest_commit_id ? parse_unsigned(word) : std::nullopt;
}

}  // namespace berm
