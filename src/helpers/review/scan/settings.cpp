#include "helpers/review/scan/settings.hpp"

#include <cstring>

#include "base/json.hpp"
#include "toml/toml_file.hpp"

namespace berm::review::scan {
namespace {

using SettingList = std::vector<Setting>;

constexpr std::size_t largest_manifest = std::size_t{1} << 20U;
// No rule looks deeper or needs more of a name, and every value has a copy of its key.
constexpr std::size_t deepest_setting = 8;
constexpr std::size_t longest_name = 64;

std::string key_beneath(const std::string& parent, std::string_view name) {
    std::string part(name.substr(0, longest_name));
    std::ranges::replace(part, '/', '_');
    return parent.empty() ? part : parent + "/" + part;
}

// The JSON library keeps no positions. It keeps the order, so each name is looked for after the one before it.
class JsonFlattener {
public:
    explicit JsonFlattener(std::string_view text) : rest_(text) {}

    SettingList flatten(const Json& document) {
        visit(document, "", 0);
        return std::move(settings_);
    }

private:
    static std::optional<std::string> words_of(const Json& value) {
        if (value.is_string()) return std::string(value.get_string());
        if (value.is_bool()) return value.get_bool() ? "true" : "false";
        if (!value.is_array()) return std::nullopt;
        Strings words;
        for (const auto& item : value.get_array()) {
            if (!item.is_string()) return std::nullopt;
            words.emplace_back(item.get_string());
        }
        return join(words, " ");
    }

    void move_to(std::string_view name) {
        if (line_ == 0) return;
        const auto quoted_name = fmt::format("\"{}\"", name);
        const auto* found =
            static_cast<const char*>(memmem(rest_.data(), rest_.size(), quoted_name.data(), quoted_name.size()));
        if (found == nullptr) {
            line_ = 0;  // the name is written with escapes, and no later line can be trusted
            return;
        }
        line_ += static_cast<std::uint32_t>(std::count(rest_.begin(), found, '\n'));
        rest_.remove_prefix(found - rest_.data() + quoted_name.size());
    }

    void visit(const Json& value, const std::string& key, std::size_t depth) {
        if (auto words = words_of(value)) return settings_.push_back({key, std::move(*words), line_});
        if (depth == deepest_setting) return;
        if (const auto* items = value.if_array()) {
            for (std::size_t at = 0; at < items->size(); ++at)
                visit((*items)[at], key_beneath(key, std::to_string(at)), depth + 1);
        }
        const auto* members = value.if_object();
        if (members == nullptr) return;
        for (const auto& [name, member] : *members) {
            move_to(name);
            visit(member, key_beneath(key, name), depth + 1);
            if (name == "command" && member.is_string() && members->contains("args"))
                settings_.back().value += " " + words_of(members->at("args")).value_or("");
        }
    }

    std::string_view rest_;
    std::uint32_t line_ = 1;
    SettingList settings_;
};

Result<SettingList> toml_settings(std::string_view text) {
    const auto entries = parse_toml(text, "");
    if (!entries) return fail("it is not TOML that berm can read");
    SettingList settings;
    for (const auto& entry : *entries) {
        std::string key;
        for (const auto& name : entry.key) key = key_beneath(key, name);
        settings.push_back({std::move(key), join(entry.texts(), " "), entry.line});
    }
    return settings;
}

// git itself is not asked, since it would open whatever the file includes.
class GitConfigParser {
public:
    explicit GitConfigParser(std::string_view text) : rest_(text) {}

    Result<SettingList> parse() {
        SettingList settings;
        std::string section;
        if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
        while (!rest_.empty()) {
            if (auto name = take_name(); !name.empty()) {
                const auto line = line_;
                settings.push_back({key_beneath(section, name), take_value(), line});
            } else if (const char letter = take(); letter == '[') {
                section = TRY(take_section());
            } else if (letter == '#' || letter == ';') {
                skip_line();
            } else if (!is_blank(letter) && letter != '\n') {
                return broken();
            }
        }
        return settings;
    }

private:
    static bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

    [[nodiscard]] Failure broken() const { return fail("line {} is not git configuration", line_); }

    // The end of the text reads as the end of a line.
    char take() {
        if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
        if (rest_.empty()) return '\n';
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        if (letter == '\n') ++line_;
        return letter;
    }

    void skip_line() {
        while (take() != '\n') {
        }
    }

    std::string take_name() {
        constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";
        const auto name = rest_.substr(0, rest_.find_first_not_of(letters));
        rest_.remove_prefix(name.size());
        return lower_case(name);
    }

    // [section], [section "name"], or the older [section.name].
    Result<std::string> take_section() {
        const auto section = key_beneath("", take_name());
        std::string name;
        bool is_quoted = false;
        bool has_name = false;
        for (char letter = take(); is_quoted || letter != ']'; letter = take()) {
            if (letter == '\n') return broken();
            if (letter == '"') {
                is_quoted = !is_quoted;
            } else if (is_quoted || (has_name && !is_blank(letter))) {
                name += letter == '\\' ? take() : letter;
            }
            has_name = true;
        }
        return has_name ? key_beneath(section, name) : section;
    }

    std::string take_value() {
        while (!rest_.empty() && is_blank(rest_.front())) rest_.remove_prefix(1);
        if (!rest_.starts_with('=')) return "true";
        take();
        std::string value;
        bool is_quoted = false;
        for (char letter = take(); letter != '\n'; letter = take()) {
            if (!is_quoted && (letter == '#' || letter == ';')) {
                skip_line();
                break;
            }
            if (letter == '"') {
                is_quoted = !is_quoted;
            } else if (letter != '\\') {
                value += letter;
            } else if (const char escaped = take(); escaped != '\n') {
                value += escaped == 'n' || escaped == 't' ? ' ' : escaped;
            }
        }
        return std::string(trim(value));
    }

    std::string_view rest_;
    std::uint32_t line_ = 1;
};

}  // namespace

Result<std::vector<Setting>> settings_of(std::string_view text, Format format) {
    if (text.size() > largest_manifest) return fail("it is over 1M, which is past the limit for a manifest");
    if (trim(text).empty()) return SettingList{};
    if (format == Format::git) return GitConfigParser(text).parse();
    if (format == Format::toml) return toml_settings(text);
    const auto document = parse_edited_json(text);
    if (!document) return fail("it is not JSON that berm can read");
    return JsonFlattener(text).flatten(*document);
}

}  // namespace berm::review::scan
