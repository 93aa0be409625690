#pragma once

// Cutting and joining text, making it safe to show on a terminal, and a few shorthands for containers.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

using Strings = std::vector<std::string>;

// The non-empty pieces between separators. They point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
// What is before and after the first separator; all of `text` and nothing if there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);
// What follows the first `mark`; nothing if there is none.
std::string_view after(std::string_view text, std::string_view mark);
inline bool mentions(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}
std::string join(const Strings& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::optional<std::uint64_t> parse_unsigned(std::string_view text);
// In the "name value" and "name: value" lines of /proc and cgroup files, what follows the name.
std::string_view field_of(std::string_view lines, std::string_view name);

// "1 file", "2 files".
std::string count_of(std::uint64_t count, std::string_view noun);
// "a, b, c and 4 more".
std::string some_of(const Strings& names);

// The length of the well-formed UTF-8 character at the start of `text`, or 0.
std::size_t utf8_length(std::string_view text);

// code_point and steers_terminal take one well-formed character.
char32_t code_point(std::string_view character);
// Whether the character is a control or a direction override.
bool steers_terminal(std::string_view character);
// One line that a terminal only displays: controls, direction overrides and bad UTF-8 are spelled out. Tabs stay.
std::string inert(std::string_view text);
// The words as a user would type them to a shell.
std::string shell_words(const Strings& words);

// Inert lines that are at most `width` columns wide; at least one.
Strings wrapped(std::string_view text, std::size_t width);

// Cuts a stream into the pieces that a separator ends.
class Records {
public:
    Records(char separator, std::function<void(std::string_view)> take)
        : separator_(separator), take_(std::move(take)) {}
    void feed(std::string_view bytes);
    // Hands over a last piece that has no separator.
    void finish();

private:
    char separator_;
    std::function<void(std::string_view)> take_;
    std::string partial_;
};

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Null where no item passes the test.
template <class Item, class Test>
const Item* last_where(const std::vector<Item>& items, const Test& is_it) {
    for (auto at = items.size(); at > 0; --at) {
        if (is_it(items[at - 1])) return &items[at - 1];
    }
    return nullptr;
}

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& more) {
    to.insert(to.end(), more.begin(), more.end());
}
template <class Item>
void append(std::vector<Item>& to, std::vector<Item>&& more) {
    for (auto taken = std::move(more); auto& item : taken) to.push_back(std::move(item));
}

// Text that is large, and is needed in several places.
using SharedText = std::shared_ptr<const std::string>;
inline SharedText shared(std::string text) {
    return std::make_shared<const std::string>(std::move(text));
}

// The known name that is closest to a mistyped one.
std::string nearest(std::string_view typed, const Strings& known);

// Joins the last few telling lines of a program's output into one line for an error.
std::string last_lines(std::string_view output);

}  // namespace berm
