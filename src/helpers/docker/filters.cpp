#include "helpers/docker/filters.hpp"

#include "base/path.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {

Result<Filters> Filters::parse(const std::string& text, std::string_view known) {
    const auto asked = parse_json(text.empty() ? "{}" : text);
    if (!asked) return reject(status::bad_request, "the filters are not JSON");
    Filters filters;
    for (const auto& filter : object_at(*asked, "")) {
        const std::string name = filter.key();
        if (!contains(split(known, ' '), name))
            return reject(status::forbidden, "a task cannot filter by {}. It can by: {}", name.substr(0, 100), known);
        auto& values = filters.values_[name];
        for (const auto& value : array_at(filter.value(), "")) values.push_back(text_at(value, ""));
        for (const auto& value : object_at(filter.value(), "")) values.emplace_back(value.key());
    }
    return filters;
}

const Strings& Filters::values_of(const std::string& name) const {
    static const Strings none;
    const auto found = values_.find(name);
    return found == values_.end() ? none : found->second;
}

bool Filters::any_fits(const std::string& name, const std::function<bool(const std::string&)>& fits) const {
    return values_of(name).empty() || std::ranges::any_of(values_of(name), fits);
}

bool Filters::takes(const std::string& name, const Strings& values) const {
    return any_fits(name, [&](const std::string& wanted) { return contains(values, wanted); });
}

bool Filters::takes_id(const std::string& name, std::string_view id) const {
    return any_fits(name, [&](const std::string& start) { return id.starts_with(start); });
}

bool Filters::takes_name(std::string_view name) const {
    return any_fits("name", [&](std::string pattern) {
        std::erase(pattern, '\\');
        return mentions(fmt::format("^{0}$ ^/{0}$", name), pattern);
    });
}

bool Filters::takes_labels(const boost::json::object& labels) const {
    return std::ranges::all_of(values_of("label"), [&](const std::string& wanted) {
        const auto [name, value] = cut(wanted, '=');
        const auto* found = labels.if_contains(name);
        return found != nullptr && (!contains(wanted, '=') || text_at(*found, "") == value);
    });
}

bool takes_container(const Filters& filters, const Json& view) {
    Strings networks;
    for (const auto& network : object_at(view, "/NetworkSettings/Networks"))
        append(networks, {network.key(), text_at(network.value(), "/NetworkID")});
    Strings volumes;
    for (const auto& mount : array_at(view, "/Mounts"))
        append(volumes, {text_at(mount, "/Name"), text_at(mount, "/Destination")});
    const auto image = text_at(view, "/Image");
    return filters.takes_labels(object_at(view, "/Labels")) && filters.takes_id("id", text_at(view, "/Id")) &&
           filters.takes_name(Path(text_at(view, "/Names/0")).name()) &&
           filters.takes("status", {text_at(view, "/State")}) && filters.takes("network", networks) &&
           filters.takes("volume", volumes) &&
           filters.takes("ancestor", {image, image + ":latest", text_at(view, "/ImageID")});
}

}  // namespace berm::docker
