#include "planner/lent_paths.hpp"

namespace berm {

Strings not_lent(Strings paths) {
    std::erase_if(paths, [](const std::string& path) { return LentPath::of(path).has_value(); });
    return paths;
}

Path place_inside(const Plan& plan, const Shelf& shelf, const Path& on_laptop) {
    const auto home = shelf.home();
    return home.contains(on_laptop) ? plan.home / on_laptop.relative_to(home) : on_laptop;
}

void add_link(Plan& plan, const Path& link, const Path& target) {
    const auto is_beneath = [&](const Path& path) { return link.contains(path); };
    if (link.is_absolute() && !plan.project.contains(link) &&
        std::ranges::none_of(std::array{plan.home, plan.home_alias, plan.project}, is_beneath) &&
        std::ranges::none_of(plan.shares, is_beneath, &Share::target))
        plan.links.emplace_back(link, target);
}

Result<> add_lent_paths(Plan& plan, const Shelf& shelf, const Strings& copies) {
    for (const Path path : copies) {
        const auto lent = LentPath::of(path);
        if (!lent) continue;
        if (!exists(path))
            return fail("--copy: the laptop has not sent {}. Type the command there, with the task's name",
                        lent->on_laptop);
        if (plan.project.contains(shelf.on_rig(lent->on_laptop))) continue;
        const auto target = place_inside(plan, shelf, lent->on_laptop);
        if (target.contains(plan.project) || target.contains(plan.home))
            return fail("--copy: on the rig, {} would cover {}. Name a smaller folder", lent->on_laptop, plan.project);
        // A link in the project reaches it by its place beside the mirror.
        if (const auto beside = shelf.on_rig(lent->on_laptop);
            shelf.on_laptop(plan.project).parent().contains(lent->on_laptop))
            add_link(plan, beside, target);
        std::erase_if(plan.shares, [&](const Share& share) { return target.contains(share.target); });
        plan.shares.push_back({.source = path, .target = target, .personal = true, .required = true});
    }
    add_link(plan, shelf.home(), plan.home);
    return {};
}

}  // namespace berm
