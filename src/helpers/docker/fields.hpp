#pragma once

#include "base/json.hpp"
#include "base/result.hpp"

namespace berm::docker {

// Null, false, 0, "", or a list or object of only such.
bool is_blank(const Json& value);

// One object of a request. A field that nobody has taken by the end is refused, unless it is blank.
class Fields {
public:
    explicit Fields(const Json& value) : left_(object_at(value, "")) {}

    // Null where it is absent.
    Json take(std::string_view name);
    // Copies those of these fields that are there. Each must be text, a number, a truth or a list of such.
    Result<> copy(std::string_view names, boost::json::object& into);
    void ignore(std::string_view names);
    // Takes a field if it has this value, which is the engine's own.
    void ignore_if(std::string_view name, const Json& usual);
    Result<> refuse_rest() const;

private:
    boost::json::object left_;
};

}  // namespace berm::docker
