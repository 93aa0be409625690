#include "git/plain_repository.hpp"

#include <unistd.h>

#include <cerrno>

#include "base/files.hpp"
#include "boundary/git/git_config.hpp"

namespace berm {
namespace {

constexpr off_t largest_plain_config = 1 << 20;

bool is_config_name(std::string_view name) {
    const auto lower = lower_case(name);
    return !lower.empty() && lower.front() >= 'a' &&
           lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

std::optional<std::string_view> inside_plain_quotes(std::string_view text) {
    if (!text.starts_with('"') || text.find('"', 1) != text.size() - 1 || contains(text, '\\')) return std::nullopt;
    return text.substr(1, text.size() - 2);
}

// `heading` is what stands between the brackets.
std::optional<std::string> plain_section(std::string_view heading) {
    const auto [name, rest] = cut(heading, ' ');
    if (!is_config_name(name) || lower_case(name).starts_with("include")) return std::nullopt;
    if (name == heading) return lower_case(name);
    const auto subsection = inside_plain_quotes(rest);
    return subsection ? std::optional(fmt::format("{}.{}", lower_case(name), *subsection)) : std::nullopt;
}

std::optional<std::string> plain_setting(std::string_view line) {
    const auto [name, rest] = cut(line, '=');
    if (!is_config_name(trim(name))) return std::nullopt;
    if (name == line) return lower_case(name);
    // Versions of git differ on a tab.
    const bool is_bare = trim(rest).find_first_of("\"\\#;\t") == std::string_view::npos;
    const auto value = is_bare ? std::optional(trim(rest)) : inside_plain_quotes(trim(rest));
    return value ? std::optional(fmt::format("{}\n{}", lower_case(trim(name)), *value)) : std::nullopt;
}

bool is_small_file(const FileStatus& status) {
    return S_ISREG(status.st_mode) && status.st_size <= largest_plain_config;
}

std::optional<std::string> list_config_file(const Path& file, std::string_view scope) {
    FileStatus status{};
    if (stat(file.c_str(), &status) != 0) return errno == ENOENT ? std::optional<std::string>("") : std::nullopt;
    if (!is_small_file(status)) return std::nullopt;
    const auto text = read_file(file);
    return text ? list_plain_config(*text, scope) : std::nullopt;
}

// The system's and the user's configuration files, each with its scope.
std::optional<std::vector<std::pair<Path, std::string_view>>> outer_config_files(const Git& git) {
    bool has_system = true;
    for (const auto& entry : environment_entries()) {
        if (entry == "GIT_CONFIG_NOSYSTEM=1") {
            has_system = false;
        } else if (entry.starts_with("GIT_CONFIG") || entry.starts_with("GIT_CEILING") ||
                   entry.starts_with("GIT_DISCOVERY") || entry.starts_with("GIT_EXEC_PATH")) {
            return std::nullopt;
        }
    }
    const Path home = environment_variable("HOME");
    const auto personal = personal_git_file(std::nullopt, "config");
    // Another git has its system file elsewhere.
    if (git.program() != "/usr/bin/git" || !home.is_absolute() || !personal.is_absolute()) return std::nullopt;
    std::vector<std::pair<Path, std::string_view>> files{{personal, "global"}, {home / ".gitconfig", "global"}};
    if (has_system) files.insert(files.begin(), {"/etc/gitconfig", "system"});
    return files;
}

bool is_own_folder(const Path& path) {
    const auto status = status_of(path);
    return status && S_ISDIR(status->st_mode) && status->st_uid == geteuid();
}

bool is_plain_git_directory(const Path& folder) {
    if (!is_own_folder(folder) || !is_small_file(status_of(folder / "HEAD").value_or(FileStatus{}))) return false;
    const auto head = contents_of(folder / "HEAD");
    return (head.starts_with("ref: refs/") || ObjectId::parse(cut(head, '\n').first)) &&
           !exists(folder / "commondir") && access((folder / "objects/.").c_str(), X_OK) == 0 &&
           access((folder / "refs/.").c_str(), X_OK) == 0;
}

// git stops at a change of file system, and at a folder that is itself a git directory.
std::optional<Path> plain_top_of(const Path& directory) {
    const auto device_of = [](const Path& folder) { return status_of(folder).value_or(FileStatus{}).st_dev; };
    for (auto folder = directory; folder != "/" && device_of(folder) == device_of(directory);
         folder = folder.parent()) {
        if (exists(folder / ".git"))
            return is_own_folder(folder) && is_plain_git_directory(folder / ".git") ? std::optional(folder)
                                                                                    : std::nullopt;
        if (exists(folder / "HEAD")) break;
    }
    return std::nullopt;
}

bool reshapes_repository(const GitConfig::Entry& entry) {
    return entry.key.starts_with("extensions.") || entry.key == "core.worktree" ||
           (entry.key == "core.bare" && entry.value != "false") ||
           (entry.key == "core.repositoryformatversion" && entry.value != "0");
}

}  // namespace

std::optional<std::string> list_plain_config(std::string_view text, std::string_view scope) {
    const auto is_odd = [](char letter) {
        return letter != '\n' && letter != '\t' && static_cast<std::uint8_t>(letter) < ' ';
    };
    if (std::ranges::any_of(text, is_odd)) return std::nullopt;
    std::string listing;
    std::optional<std::string> section;
    for (const auto whole : split(text, '\n')) {
        const auto line = trim(whole);
        if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
        if (line.starts_with('[') && line.ends_with(']')) {
            section = plain_section(line.substr(1, line.size() - 2));
            if (!section) return std::nullopt;
            continue;
        }
        const auto setting = plain_setting(line);
        if (!section || !setting) return std::nullopt;
        listing += fmt::format("{1}{0}{2}.{3}{0}", '\0', scope, *section, *setting);
    }
    return listing;
}

std::optional<PlainRepository> find_plain_repository(const Git& git, const Path& directory) {
    auto files = outer_config_files(git);
    const auto top = plain_top_of(directory);
    if (!files || !top) return std::nullopt;
    files->emplace_back(*top / ".git/config", "local");
    std::string listing;
    for (const auto& [file, scope] : *files) {
        const auto part = list_config_file(file, scope);
        if (!part) return std::nullopt;
        listing += *part;
    }
    if (std::ranges::any_of(GitConfig(listing).entries(), reshapes_repository)) return std::nullopt;
    return PlainRepository{*top, std::move(listing)};
}

}  // namespace berm
