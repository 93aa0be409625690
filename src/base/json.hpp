#pragma once

// Reading and writing JSON. This header is slow to compile, so include it only where JSON is used.

#include <boost/json/value.hpp>

#include "base/text.hpp"

namespace berm {

using Json = boost::json::value;

// JSON holds only Unicode, and file names and commands are bytes. A byte that is not UTF-8 is written as U+F700 plus
// its value, and read back as it was.
Json to_json(std::string_view bytes);
Json to_json(const Strings& list);
std::string text_of(const Json& value);
Strings strings_of(const Json& value);

template <class Value>
Json or_null(const std::optional<Value>& value) {
    if (!value) return nullptr;
    if constexpr (std::is_arithmetic_v<Value>) {
        return *value;
    } else {
        return to_json(value->str());
    }
}

// One line, safe to show on a terminal.
std::string json_line(const Json& value);
std::optional<Json> parse_json(std::string_view text);
// Like parse_json, but for a file as people save it: with a BOM, comments and trailing commas.
std::optional<Json> parse_edited_json(std::string_view text);
// The line at which parse_edited_json gives up.
std::size_t line_of_json_error(std::string_view text);

// These take a JSON pointer, and give an empty value or 0 where nothing of the kind is there.
std::string text_at(const Json& value, std::string_view pointer);
std::int64_t number_at(const Json& value, std::string_view pointer);
const boost::json::array& array_at(const Json& value, std::string_view pointer);
const boost::json::object& object_at(const Json& value, std::string_view pointer);

}  // namespace berm
