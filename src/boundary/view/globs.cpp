#include "boundary/view/globs.hpp"

#include <fnmatch.h>

namespace berm {
namespace {

// Most names differ from a pattern in its first or last letter, which is quicker to see than fnmatch is.
bool matches_name(const std::string& part, const std::string& name) {
    const auto rules_out = [](char wanted, char found) {
        return wanted != found && wanted != '*' && wanted != '?' && wanted != '[' && wanted != ']' && wanted != '\\';
    };
    return !rules_out(part.front(), name.front()) && !rules_out(part.back(), name.back()) &&
           fnmatch(part.c_str(), name.c_str(), 0) == 0;
}

// For each count of leading names, whether the pattern matches exactly those.
void match_depths(const Strings& parts, const Strings& names, std::vector<std::uint8_t>& reached) {
    reached.assign(names.size() + 1, false);
    reached[0] = true;
    for (const auto& part : parts) {
        if (part == "**") {
            for (std::size_t depth = 1; depth < reached.size(); ++depth)
                reached[depth] = reached[depth] || reached[depth - 1];
            continue;
        }
        for (auto depth = names.size(); depth > 0; --depth)
            reached[depth] = reached[depth - 1] && matches_name(part, names[depth - 1]);
        reached[0] = false;
    }
}

}  // namespace

Globs::Globs(Strings lines) : lines_(std::move(lines)) {
    for (const auto& line : lines_) patterns_.push_back(check(line) ? compile(line) : Pattern{});
}

Globs Globs::in_project(Strings lines, const Path& project) {
    for (auto& line : lines) {
        if (line.starts_with(project.str() + "/")) line.erase(0, project.str().size());
    }
    return Globs(std::move(lines));
}

Result<> Globs::check(std::string_view line) {
    const auto path = line.substr(line.starts_with('!') ? 1 : 0);
    const auto parts = split(path, '/');
    if (trim(path).empty() || parts.empty() || inert(line) != line || line.size() > 1000)
        return fail("give a pattern as in .gitignore, such as config/production.yml or *.pem");
    if (path.starts_with("~/") || contains(parts, "..") || parts.back() == ".")
        return fail("'{}' is not within the project. Give a path from the project's top", line);
    if (path.starts_with(' ') || mentions(path, "\xc2\xa0"))
        return fail("'{}' has a stray or no-break space. Remove it", line);
    if (contains(path, '{') && contains(cut(cut(path, '{').second, '}').first, ','))
        return fail("'{}' has braces, which these patterns do not expand. Give one pattern for each", line);
    const auto escapes = [&](std::size_t at) {
        return at + 1 == path.size() || std::isalnum(static_cast<unsigned char>(path[at + 1])) != 0;
    };
    if (const auto backslash = path.find('\\'); backslash != std::string_view::npos && escapes(backslash))
        return fail("'{}' has a backslash. Separate folders with '/'", line);
    return {};
}

std::string Globs::exactly(const Path& path) {
    std::string line = "/";
    for (const char letter : path.str())
        line += contains(std::string_view("*?[\\ "), letter) ? std::string{'\\', letter} : std::string{letter};
    return line;
}

void Globs::add_exactly(const Path& path) {
    patterns_.push_back(compile(lines_.emplace_back(exactly(path))));
}

Globs::Pattern Globs::compile(std::string_view line) {
    Pattern pattern{.negated = line.starts_with('!')};
    if (pattern.negated) line.remove_prefix(1);
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    pattern.folders_only = line.ends_with('/');
    if (pattern.folders_only) line.remove_suffix(1);
    if (!contains(line, '/')) pattern.parts.emplace_back("**");
    for (const auto part : split(line, '/')) {
        // git would match nothing with "./name", which nobody means.
        const bool is_stars = part.size() > 1 && part.find_first_not_of('*') == std::string_view::npos;
        if (part != ".") pattern.parts.emplace_back(is_stars ? "**" : part);
    }
    // "folder/**" is what the folder holds, and not the folder.
    if (!pattern.parts.empty() && pattern.parts.back() == "**") pattern.parts.emplace_back("*");
    return pattern;
}

std::optional<std::string> Globs::match(const Path& path, bool is_folder) const {
    if (empty()) return std::nullopt;
    const auto pieces = split(path.str(), '/');
    const Strings names(pieces.begin(), pieces.end());
    // At each depth the last line that matches decides. Nothing comes back out of a covered folder.
    std::vector<const std::string*> covering(names.size() + 1);
    std::vector<std::uint8_t> matched;
    for (std::size_t index = 0; index < patterns_.size(); ++index) {
        const auto& pattern = patterns_[index];
        match_depths(pattern.parts, names, matched);
        for (std::size_t depth = 1; depth <= names.size(); ++depth) {
            if (matched[depth] && (!pattern.folders_only || is_folder || depth < names.size()))
                covering[depth] = pattern.negated ? nullptr : &lines_[index];
        }
    }
    for (const auto* line : covering) {
        if (line != nullptr) return *line;
    }
    return std::nullopt;
}

}  // namespace berm
