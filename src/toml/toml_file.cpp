#include "toml/toml_file.hpp"

#include <fcntl.h>

// It asserts that a table's name starts well, just before it reports that it does not. NDEBUG would make that an
// assumption.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "base/files.hpp"
#include "toml/whole_toml.hpp"

namespace berm {
namespace {

using Kind = TomlEntry::Kind;

constexpr off_t largest_file = 256 * 1024;
// The parser recurses once for each part of a dotted key, with no limit of its own.
constexpr std::ptrdiff_t most_dots = 8192;
constexpr std::size_t deepest_key = 8;
// Each entry holds its whole key, so a small file could otherwise fill memory.
constexpr std::size_t longest_whole_key = 2048;
constexpr std::size_t most_whole_entries = 50'000;

TomlEntry::Value value_of(const toml::node& node) {
    const auto line = node.source().begin.line;
    if (const auto* text = node.as_string()) return {Kind::text, text->get(), line};
    if (const auto* whole = node.as_integer()) return {Kind::number, std::to_string(whole->get()), line};
    if (const auto* real = node.as_floating_point()) return {Kind::number, fmt::format("{}", real->get()), line};
    if (const auto* truth = node.as_boolean()) return {Kind::boolean, truth->get() ? "true" : "false", line};
    return {node.is_table() ? Kind::table : Kind::other, "", line};
}

void flatten(const toml::table& table, Strings& key, std::vector<TomlEntry>& entries) {
    for (const auto& [name, node] : table) {
        key.emplace_back(name.str());
        if (const auto* inner = node.as_table(); inner != nullptr && !inner->empty() && key.size() < deepest_key) {
            flatten(*inner, key, entries);
        } else if (const auto* list = node.as_array()) {
            auto& entry = entries.emplace_back(key, name.source().begin.line, true);
            for (const auto& item : *list) entry.values.push_back(value_of(item));
        } else {
            entries.push_back({key, name.source().begin.line, false, {value_of(node)}});
        }
        key.pop_back();
    }
}

// False past the limits.
bool flatten_whole(const toml::node& node, Strings& key, std::vector<TomlEntry>& entries) {
    std::size_t key_bytes = 0;
    for (const auto& name : key) key_bytes += sizeof(std::string) + name.size();
    if (key_bytes > longest_whole_key || entries.size() > most_whole_entries) return false;
    bool is_whole = true;
    const auto descend = [&](std::string name, const toml::node& inner) {
        key.push_back(std::move(name));
        is_whole = is_whole && flatten_whole(inner, key, entries);
        key.pop_back();
    };
    const auto* list = node.as_array();
    if (const auto* table = node.as_table(); table != nullptr && (key.empty() || !table->empty())) {
        for (const auto& [name, inner] : *table) descend(std::string(name.str()), inner);
    } else if (list == nullptr) {
        entries.push_back({key, node.source().begin.line, false, {value_of(node)}});
        // NOLINTNEXTLINE(modernize-use-ranges): toml++'s iterators do not make a range
    } else if (std::all_of(list->begin(), list->end(), [](const toml::node& item) { return item.is_value(); })) {
        auto& entry = entries.emplace_back(key, node.source().begin.line, true);
        for (const auto& item : *list) entry.values.push_back(value_of(item));
    } else {
        for (std::size_t at = 0; at < list->size(); ++at) descend(std::to_string(at), (*list)[at]);
    }
    return is_whole;
}

// What the parser's own words do not say.
std::string_view hint_for(std::string_view text, std::uint32_t number) {
    while (number-- > 1) text = cut(text, '\n').second;
    const auto line = cut(text, '\n').first;
    const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
    if (has("“") || has("”") || has("‘") || has("’")) return "Use straight quotes";
    if (has("\xc2\xa0")) return "It has a no-break space: use a plain one";
    if (contains(trim(line), '\r')) return "End lines with LF or CRLF, not CR alone";
    if (inert(trim(line)) != trim(line)) return "Save it as UTF-8 text";
    if (has("<<<<<<<")) return "Resolve the merge conflict";
    if (has("\\")) return "A backslash needs 'single quotes'";
    if (has("=") && !has("\"") && !has("'")) return "Text needs quotes, as in memory = \"8G\"";
    return R"(A line is key = "text", key = ["a", "b"] or [table])";
}

Result<toml::table> parse_table(std::string_view text, std::string_view file_name) {
    if (contains(text, '\0')) return fail("{}:1: it is UTF-16 or binary. Save it as UTF-8 text", file_name);
    if (std::ranges::count(text, '.') > most_dots)
        return fail("{}:1: it has more than {} dots, which is past the limit. Use wildcards", file_name, most_dots);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const auto line = error.source().begin.line;
        return fail("{}:{}: {}. {}", file_name, line, error.description(), hint_for(text, line));
    }
}

}  // namespace

Strings TomlEntry::texts() const {
    Strings all;
    for (const auto& value : values) all.push_back(value.text);
    return all;
}

Result<std::vector<TomlEntry>> parse_toml(std::string_view text, std::string_view file_name) {
    std::vector<TomlEntry> entries;
    Strings key;
    flatten(TRY(parse_table(text, file_name)), key, entries);
    std::ranges::sort(entries, {}, [](const TomlEntry& entry) { return std::tie(entry.line, entry.key); });
    return entries;
}

Result<std::vector<TomlEntry>> parse_whole_toml(std::string_view text, std::string_view file_name) {
    std::vector<TomlEntry> entries;
    Strings key;
    if (!flatten_whole(TRY(parse_table(text, file_name)), key, entries))
        return fail("{}:1: its keys are too many, too long or too deep", file_name);
    return entries;
}

Result<std::optional<std::string>> read_settings_file(const Path& path) {
    if (!status_of(path) && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;
    const auto file = TRY(open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
    const auto status = status_of(file, "").value_or(FileStatus{});
    if (!S_ISREG(status.st_mode)) return fail("{} is not a plain file. Remove or replace it", path);
    if (status.st_size > largest_file) return fail("{} is over 256K, which is past the limit. Shorten it", path);
    return std::optional(TRY(read_all(file.get())));
}

}  // namespace berm
