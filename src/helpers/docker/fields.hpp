#pragma once

// Takes a request's JSON object apart. A field that nobody has taken by the end is refused, unless it is blank.

#include "base/json.hpp"
#include "base/result.hpp"

namespace berm::docker {

// Null, false, 0, "", or a list or object of only such.
bool is_blank(const Json& value);

class Fields {
public:
    explicit Fields(const Json& value) : left_(object_at(value, "")) {}

    // Null where the field is absent.
    Json take(std::string_view name);
    // These give empty text for what is absent or not text.
    std::string take_text(std::string_view name) { return text_at(take(name), ""); }
    Strings take_texts(std::string_view name);
    boost::json::object take_labels();
    // Copies those of these fields that are there. Each must be text, a number, a truth or a list of such.
    Result<> copy(std::string_view names, boost::json::object& into);
    void ignore(std::string_view names);
    // Takes a field if it has this value, which is the engine's default.
    void ignore_if(std::string_view name, const Json& usual);
    Result<> refuse_rest() const;

private:
    boost::json::object left_;
};

}  // namespace berm::docker
