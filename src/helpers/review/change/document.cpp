#include "helpers/review/change/document.hpp"

#include <boost/json/serialize.hpp>

#include "base/json.hpp"
#include "toml/whole_toml.hpp"

namespace berm::review::change {
namespace {

constexpr std::size_t largest_document = 1U << 20U;
// Each entry holds its whole key, so a small file with long keys could fill memory.
constexpr std::size_t most_key_bytes = 16U << 20U;

class DocumentBuilder {
public:
    // Null once the keys are past their limit.
    Strings* entry(const Key& key) {
        for (const auto& part : key) key_bytes_ += sizeof(std::string) + part.size();
        return is_full() ? nullptr : &document_[key];
    }
    [[nodiscard]] bool is_full() const { return key_bytes_ > most_key_bytes; }
    std::optional<Document> finish() { return is_full() ? std::nullopt : std::optional(std::move(document_)); }

private:
    Document document_;
    std::size_t key_bytes_ = 0;
};

std::string plain_text_of(const Json& value) {
    return value.is_string() ? text_of(value) : boost::json::serialize(value);
}

void flatten_json(const Json& value, Key& key, DocumentBuilder& builder) {
    const auto descend = [&](std::string name, const Json& inner) {
        key.push_back(std::move(name));
        flatten_json(inner, key, builder);
        key.pop_back();
    };
    const auto* list = value.if_array();
    if (const auto* object = value.if_object(); object != nullptr && (key.empty() || !object->empty())) {
        for (const auto& member : *object) descend(member.key(), member.value());
    } else if (list != nullptr && std::ranges::any_of(*list, &Json::is_structured)) {
        for (std::size_t at = 0; at < list->size(); ++at) descend(std::to_string(at), (*list)[at]);
    } else if (auto* values = builder.entry(key)) {
        if (list != nullptr) std::ranges::transform(*list, std::back_inserter(*values), plain_text_of);
        if (value.is_primitive()) values->push_back(plain_text_of(value));
    }
}

std::optional<Document> json_document(std::string_view text) {
    const auto value = parse_edited_json(text);
    if (!value || !value->is_object()) return std::nullopt;
    DocumentBuilder builder;
    Key key;
    flatten_json(*value, key, builder);
    return builder.finish();
}

std::optional<Document> toml_document(std::string_view text) {
    const auto entries = parse_whole_toml(text, "");
    if (!entries) return std::nullopt;
    Document document;
    for (const auto& entry : *entries) {
        const bool is_table = !entry.values.empty() && entry.values.front().kind == TomlEntry::Kind::table;
        document[entry.key] = is_table ? Strings{} : entry.texts();
    }
    return document;
}

std::optional<Document> ini_document(std::string_view text) {
    // Python's readers disagree on whether these characters end a line, so a section could hide behind one.
    for (const char* mark : {"\v", "\f", "\x1c", "\x1d", "\x1e", "\xc2\x85", "\xe2\x80\xa8", "\xe2\x80\xa9"}) {
        if (mentions(text, mark)) return std::nullopt;
    }
    DocumentBuilder builder;
    std::string section;
    Strings* values = nullptr;
    for (const auto line : words_of(text, "\r\n")) {
        const auto bare = trim(line);
        if (bare.empty() || bare.starts_with('#') || bare.starts_with(';')) continue;
        if (values != nullptr && (line.starts_with(' ') || line.starts_with('\t'))) {
            values->emplace_back(bare);
        } else if (bare.starts_with('[')) {
            if (!contains(bare, ']')) return std::nullopt;
            section = trim(cut(bare.substr(1), ']').first);
            values = nullptr;
        } else {
            const auto separator = std::min(bare.find_first_of("=:"), bare.size());
            values = builder.entry({section, std::string(trim(bare.substr(0, separator)))});
            if (values == nullptr) break;
            const auto value = trim(bare.substr(std::min(separator + 1, bare.size())));
            if (!value.empty()) values->emplace_back(value);
        }
    }
    return builder.finish();
}

}  // namespace

std::optional<Document> parse_document(Format format, std::string_view text) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    if (text.size() > largest_document || contains(text, '\0')) return std::nullopt;
    if (trim(text).empty()) return Document{};
    if (format == Format::json) return json_document(text);
    return format == Format::toml ? toml_document(text) : ini_document(text);
}

bool is_under(const Key& key, std::string_view pattern) {
    for (const auto& part : key) {
        if (pattern.empty()) break;
        const auto [wanted, rest] = cut(pattern, ' ');
        if (wanted != "*" && wanted != part) return false;
        pattern = rest;
    }
    return pattern.empty();
}

Document part_of(const Document& document, std::initializer_list<std::string_view> patterns) {
    Document part;
    for (const auto& entry : document) {
        if (std::ranges::any_of(patterns, [&](std::string_view pattern) { return is_under(entry.first, pattern); }))
            part.insert(entry);
    }
    return part;
}

const Strings& values_at(const Document& document, const Key& key) {
    static const Strings none;
    const auto found = document.find(key);
    return found == document.end() ? none : found->second;
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> words;
    for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const auto end = std::min(text.find_first_of(separators, start), text.size());
        words.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return words;
}

}  // namespace berm::review::change
