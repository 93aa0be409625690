#include "helpers/docker/fields.hpp"

#include <array>

#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

std::string_view what_it_gives(std::string_view field) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kinds{{
        {"privileged", "privileges"},
        {"capadd capabilities", "more capabilities"},
        {"devices devicerequests devicecgrouprules", "devices"},
        {"pidmode ipcmode utsmode usernsmode cgroupnsmode cgroupparent cgroup", "a share in another's namespaces"},
        {"volumesfrom volumedriver driver driveropts volumeoptions bindoptions", "mounts that are not the task's own"},
    }};
    const auto name = lower_case(field);
    const auto* kind =
        std::ranges::find_if(kinds, [&](const auto& one) { return contains(split(one.first, ' '), name); });
    return kind == kinds.end() ? "that setting" : kind->second;
}

}  // namespace

bool is_blank(const Json& value) {
    if (const auto* list = value.if_array()) return std::ranges::all_of(*list, is_blank);
    if (const auto* object = value.if_object())
        return std::ranges::all_of(*object, [](const auto& field) { return is_blank(field.value()); });
    return value.is_null() || value == Json(false) || value == Json(0) || value == Json("");
}

Json Fields::take(std::string_view name) {
    auto* const found = left_.find(name);
    if (found == left_.end()) return nullptr;
    Json value = std::move(found->value());
    left_.erase(found);
    return value;
}

Strings Fields::take_texts(std::string_view name) {
    Strings texts;
    const auto list = take(name);
    for (const auto& item : array_at(list, "")) texts.push_back(text_at(item, ""));
    return texts;
}

boost::json::object Fields::take_labels() {
    boost::json::object labels;
    const auto asked = take("Labels");
    for (const auto& label : object_at(asked, "")) labels[label.key()] = to_json(text_at(label.value(), ""));
    return labels;
}

Result<> Fields::copy(std::string_view names, boost::json::object& into) {
    for (const auto name : split(names, ' ')) {
        auto value = take(name);
        if (value.is_object() || !std::ranges::all_of(array_at(value, ""), &Json::is_primitive))
            return reject(status::bad_request, "{} has the wrong type", name);
        if (!value.is_null()) into[name] = std::move(value);
    }
    return {};
}

void Fields::ignore(std::string_view names) {
    for (const auto name : split(names, ' ')) left_.erase(name);
}

void Fields::ignore_if(std::string_view name, const Json& usual) {
    if (const auto* value = left_.if_contains(name); value != nullptr && *value == usual) left_.erase(name);
}

Result<> Fields::refuse_rest() const {
    for (const auto& field : left_) {
        const auto name = std::string_view(field.key()).substr(0, 100);
        if (!is_blank(field.value()))
            return reject(status::forbidden, "a task's containers cannot have {} ({})", what_it_gives(name), name);
    }
    return {};
}

}  // namespace berm::docker
