#include "task/tools/toolbox.hpp"

#include "agents/secret_text.hpp"
#include "base/process.hpp"
#include "boundary/view/toolchains.hpp"

namespace berm::tools {
namespace {

bool has_secret_word(std::string_view name) {
    static const auto more = split("pw pwd passphrase salt seed pin private webhook keys secrets tokens creds", ' ');
    const auto lower = lower_case(name);
    return agents::names_secret(name) || std::ranges::any_of(split(lower, '_'), [](std::string_view word) {
               return agents::names_secret(word) || contains(more, word) || word.ends_with("key") ||
                      word.ends_with("pass");
           });
}

// A long run of letters with several digits among them, as a UUID or a short key has.
bool looks_generated(std::string_view word) {
    const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
    const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
    return word.size() >= 20 && word.find_first_of("/.") == std::string_view::npos &&
           std::ranges::count_if(word, is_digit) >= 6 && std::ranges::any_of(word, is_letter);
}

}  // namespace

void Toolbox::offer(std::string_view name, std::string_view value) {
    if (!has_variable(plan, name)) plan.environment.push_back(fmt::format("{}={}", name, value));
}

Path Toolbox::folder_in(std::string_view variable) const {
    const Path folder = environment_variable(std::string(variable));
    return folder.is_absolute() ? host.in_box(folder.normal()) : Path();
}

std::vector<Path> Toolbox::search_path() const {
    const auto listed = environment_variable("PATH");
    std::vector<Path> entries;
    for (const Path entry : split(listed, ':')) {
        auto inside = host.in_box(entry.normal());
        if (inside.is_absolute() && !contains(entries, inside)) entries.push_back(std::move(inside));
    }
    return entries;
}

void Toolbox::add_file(const Path& path, std::string content) {
    if (is_within_reach(plan, path)) return;
    const bool in_home = plan.home.contains(path);
    auto& files = in_home ? plan.home_files : plan.system_files;
    const auto place = in_home ? path.relative_to(plan.home) : path;
    const mode_t mode = content.starts_with("#!") ? 0755 : 0644;
    if (std::ranges::find(files, place, &PlannedFile::path) == files.end())
        files.push_back({place, std::move(content), mode});
}

bool has_variable(const Plan& plan, std::string_view name) {
    return std::ranges::any_of(plan.environment, [&](const auto& entry) { return cut(entry, '=').first == name; });
}

bool is_within_reach(const Plan& plan, const Path& path) {
    return plan.project.contains(path) || is_shown(plan, path);
}

std::optional<std::string> small_file(const Path& path) {
    constexpr off_t largest = off_t{1024} * 1024;
    FileStatus status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > largest) return std::nullopt;
    auto text = read_file(path);
    return text ? std::optional(std::move(*text)) : std::nullopt;
}

bool is_secret_variable(std::string_view name, std::string_view value) {
    if (contains(std::array{"", "0", "1", "true", "false"}, value)) return false;
    if (has_secret_word(name) || has_login_in_url(value)) return true;
    std::string rest;
    for (const auto word : split(value, ' ')) {
        // Nix's paths hold hashes.
        if (mentions(word, "/nix/store/")) continue;
        // As in a connection string or a query.
        auto pairs = std::string(word);
        std::ranges::replace_if(pairs, [](char letter) { return contains(std::string_view(";&?,"), letter); }, ' ');
        for (const auto pair : split(pairs, ' ')) {
            if (looks_generated(pair) || (contains(pair, '=') && has_secret_word(cut(pair, '=').first))) return true;
        }
        rest.append(word) += ' ';
    }
    return agents::holds_secret(rest);
}

}  // namespace berm::tools
