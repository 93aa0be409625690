#include "helpers/inspect/compose.hpp"

#include "base/image_name.hpp"
#include "base/json.hpp"
#include "helpers/inspect/compose_service.hpp"

namespace berm {
namespace {

constexpr std::size_t most_services = 32;

// Adds a service to `order`, after all that it depends on. `way` holds those that wait for it.
Result<> add_in_order(const Json& whole, const std::string& name, Strings& order, Strings way) {
    if (contains(order, name)) return {};
    const auto& services = object_at(whole, "/services");
    if (!services.contains(name)) {
        Strings known;
        for (const auto& service : services) known.emplace_back(service.key());
        return fail("it has no service named {}. It has {}", name.substr(0, 100), some_of(known));
    }
    if (contains(way, name)) return fail("{} depends on itself", name);
    way.push_back(name);
    if (way.size() + order.size() > most_services)
        return fail("berm runs at most {} services. Name fewer, with --compose-service", most_services);
    for (const auto& dependency : object_at(services.at(name), "/depends_on")) {
        const auto* required =
            dependency.value().is_object() ? dependency.value().get_object().if_contains("required") : nullptr;
        if (required == nullptr || *required != Json(false)) TRY(add_in_order(whole, dependency.key(), order, way));
    }
    order.push_back(name);
    return {};
}

Result<Strings> chosen_services(const Json& whole, const protocol::ParseComposition& request) {
    auto wanted = request.run_services.value_or(Strings{});
    for (const auto& service : object_at(whole, "/services")) {
        if (!request.run_services && array_at(service.value(), "/profiles").empty()) wanted.emplace_back(service.key());
    }
    if (!request.task_service.empty()) wanted.push_back(request.task_service);
    Strings order;
    for (const auto& name : wanted) TRY(add_in_order(whole, name, order, {}));
    return order;
}

// A link gives another service one more name.
void add_linked_names(const Json& whole, std::vector<ServiceSpec>& services) {
    for (const auto& linking : object_at(whole, "/services")) {
        for (const auto& link : array_at(linking.value(), "/links")) {
            const auto text = text_at(link, "");
            const auto found = std::ranges::find(services, cut(text, ':').first, &ServiceSpec::name);
            if (found != services.end()) compose::add_alias(*found, cut(text, ':').second);
        }
    }
}

}  // namespace

Result<Composition> parse_composition(const protocol::ParseComposition& request) {
    const auto whole = parse_json(request.text);
    if (!whole || !whole->is_object()) return fail("Compose did not print JSON. berm needs Compose 2 or later");
    const auto chosen = TRY(chosen_services(*whole, request));
    Composition found;
    for (const auto& name : chosen) {
        if (const auto plain = check_plain_name(name); !plain) return Failure(plain.error());
        auto service = compose::read_service(*whole, name, request, found);
        if (!service) return fail("the service {}: {}", name, service.error().message);
        // The task starts last, so nothing can wait for it. Nor is a dependency that is not required waited for.
        std::erase_if(service->dependencies, [&](const Dependency& dependency) {
            return dependency.service == request.task_service ||
                   std::ranges::count(found.services, dependency.service, &ServiceSpec::name) == 0;
        });
        found.services.push_back(std::move(*service));
    }
    add_linked_names(*whole, found.services);
    if (const auto own = std::ranges::find(found.services, request.task_service, &ServiceSpec::name);
        own != found.services.end()) {
        found.task = std::move(*own);
        found.services.erase(own);
    } else if (std::ranges::count(found.services, compose::nameless_task, &ServiceSpec::shares_network_of) != 0) {
        found.task = ServiceSpec{.name = compose::nameless_task};
    }
    return found;
}

}  // namespace berm
