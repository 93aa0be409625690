#pragma once

// The filters of a request for a list. The engine knows other names and labels than the task, so they are applied here.

#include <map>

#include "base/json.hpp"
#include "base/result.hpp"

namespace berm::docker {

class Filters {
public:
    // Any other filter is refused, since a list that is wider than was asked for may well be fed to `rm`.
    static Result<Filters> parse(const std::string& text, std::string_view known);

    [[nodiscard]] const Strings& values_of(const std::string& name) const;
    // These are true where the request has no such filter.
    [[nodiscard]] bool takes(const std::string& name, const Strings& values) const;
    [[nodiscard]] bool takes_id(const std::string& name, std::string_view id) const;
    // A pattern is a part of the name, and may have '^' and '$'.
    [[nodiscard]] bool takes_name(std::string_view name) const;
    [[nodiscard]] bool takes_labels(const boost::json::object& labels) const;

private:
    [[nodiscard]] bool any_fits(const std::string& name, const std::function<bool(const std::string&)>& fits) const;

    std::map<std::string, Strings> values_;
};

// Takes a container as a list shows it.
bool takes_container(const Filters& filters, const Json& view);

}  // namespace berm::docker
