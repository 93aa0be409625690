#include "helpers/inspect/stacks/python_text.hpp"

#include "helpers/inspect/stacks/words.hpp"

namespace berm::stacks {
namespace {

constexpr std::size_t longest_requirement = 200;
constexpr std::size_t longest_ini_name = 200;

// Comparisons of a known variable with a short value, joined by "and" or "or".
std::optional<std::string> plain_marker(std::string marker) {
    std::ranges::replace(marker, '\'', '"');
    const auto pieces = tokens_of(marker, "_.\"<>=!~() ");
    if (pieces.size() != 1 || pieces[0] != marker) return std::nullopt;
    for (const auto& token : tokens_of(marker, "_.\"")) {
        const bool is_value = token.size() > 2 && token.starts_with('"') && token.ends_with('"') &&
                              is_plain_name(token.substr(1, token.size() - 2));
        if (!is_value && !is_one_of(token,
                                    "and or python_version python_full_version sys_platform os_name platform_system "
                                    "platform_machine platform_python_implementation implementation_name"))
            return std::nullopt;
    }
    return marker;
}

}  // namespace

std::string normalized_name(std::string_view name) {
    auto normal = lower_case(name);
    std::ranges::replace_if(normal, [](char letter) { return letter == '_' || letter == '.'; }, '-');
    return normal;
}

std::optional<Requirement> plain_requirement(std::string_view text) {
    if (text.size() > longest_requirement) return std::nullopt;
    const auto [wanted, condition] = cut(trim(cut(text, '#').first), ';');
    const auto name = wanted.substr(0, wanted.find_first_of(" [<>=!~("));
    if (!is_plain_name(name) || contains(name, ':') || mentions_any(name, ".txt .whl .tar .zip")) return std::nullopt;
    Requirement found{.name = normalized_name(name), .word = std::string(name)};
    std::string versions(wanted.substr(name.size()));
    std::erase_if(versions, [](char letter) { return contains(std::string_view(" ()"), letter); });
    if (versions.starts_with('[')) {
        if (!contains(versions, ']')) return std::nullopt;
        const auto [inside, rest] = cut(std::string_view(versions).substr(1), ']');
        for (const auto extra : split(inside, ',')) found.extras.emplace_back(extra);
        if (found.extras.empty() || !std::ranges::all_of(found.extras, is_plain_name)) return std::nullopt;
        found.word += "[" + join(found.extras, ",") + "]";
        versions = std::string(rest);
    }
    const auto clauses = split(versions, ',');
    for (const auto clause : clauses) {
        const auto digits = clause.find_first_not_of("<>=!~");
        if (digits == 0 || digits > 3 || !contains(std::string_view("0123456789"), clause[digits]) ||
            tokens_of(clause.substr(digits), ".*+") != Strings{std::string(clause.substr(digits))})
            return std::nullopt;
    }
    found.word += join({clauses.begin(), clauses.end()}, ",");
    if (!trim(condition).empty()) {
        const auto marker = plain_marker(std::string(trim(condition)));
        if (!marker) return std::nullopt;
        found.word += "; " + *marker;
    }
    if (!is_plain_name(found.word)) found.word = "'" + found.word + "'";
    return found;
}

IniLines ini_lines(std::string_view text) {
    IniLines values;
    std::string section;
    Strings* open = nullptr;
    for (const auto raw : split(text, '\n')) {
        auto line = trim(raw);
        if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
        if (raw.starts_with('[')) {
            section = cut(line.substr(1, longest_ini_name), ']').first;
            open = nullptr;
            continue;
        }
        if (open == nullptr || !contains(std::string_view(" \t"), raw.front())) {
            const auto separator = std::min(line.find_first_of("=:"), line.size() - 1);
            open = &values[section + "." + std::string(trim(line.substr(0, separator)))];
            line = trim(line.substr(separator + 1));
        }
        if (!line.empty()) open->emplace_back(line);
    }
    return values;
}

Strings strings_listed_in(std::string_view source) {
    Strings found;
    std::string item;
    std::size_t depth = 0;
    for (auto at = source.find_first_of("(["); at < source.size(); ++at) {
        const char letter = source[at];
        if (letter == '#' || letter == '"' || letter == '\'') {
            const auto end = std::min(source.find(letter == '#' ? '\n' : letter, at + 1), source.size());
            if (letter != '#') item += source.substr(at, end + 1 - at);
            at = end;
            continue;
        }
        if (contains(std::string_view(")]}"), letter)) --depth;
        if (depth == 0 || (depth == 1 && letter == ',')) {
            const auto strings = quoted_in(item);
            if (strings.size() == 1 && strings[0].size() + 2 == item.size()) found.push_back(strings[0]);
            item.clear();
        } else if (!contains(std::string_view(" \t\n"), letter)) {
            item += letter;
        }
        if (contains(std::string_view("([{"), letter)) ++depth;
        if (depth == 0) break;
    }
    return found;
}

}  // namespace berm::stacks
