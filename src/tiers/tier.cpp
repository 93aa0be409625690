#include "tiers/tier.hpp"

#include "rules/isolation.hpp"
#include "tiers/kubernetes/kubernetes.hpp"
#include "tiers/native/native.hpp"
#include "tiers/oci/oci.hpp"
#include "tiers/vm/kit.hpp"
#include "tiers/vm/vm.hpp"

namespace berm {
namespace {

struct Choice {
    Isolation isolation{};
    std::string why;  // empty where it was named
};

const Tier* tier_of(Isolation isolation) {
    if (isolation == Isolation::native) return &native::tier();
    if (isolation == Isolation::kubernetes) return &kubernetes::tier();
    if (isolation == Isolation::docker) return &oci::docker_tier();
    return isolation >= Isolation::microvm ? &vm::tier(isolation) : &oci::rootless_tier(isolation);
}

Result<Choice> choose(const TierWish& wish) {
    Choice floor;
    const auto raise = [&](Isolation least, std::string why) {
        if (least > floor.isolation) floor = {least, std::move(why)};
    };
    if (wish.as_root) raise(Isolation::microvm, "--root needs a virtual machine");
    for (const auto& name : wish.floors) {
        const auto least = parse_isolation(name);
        if (!least) return fail("--min-isolation: {}", least.error().message);
        raise(*least, fmt::format("`min_isolation` asks for {}", name_of(*least)));
    }
    if (!wish.named.empty() && lower_case(wish.named) != "auto") {
        const auto named = TRY(parse_isolation(wish.named));
        if (named >= floor.isolation) return Choice{named};
        return fail("{}, and {} is weaker. Give `--isolation {}`", floor.why, name_of(named), name_of(floor.isolation));
    }
    raise(Isolation::native, "");
    const auto lowest = floor.isolation;
    const auto unless_named = [&](std::string_view why) {
        return fmt::format("{} (`--isolation {}` runs it all the same{})", why, name_of(lowest),
                           lowest == Isolation::native ? ", on this machine's kernel" : "");
    };
    if (wish.untrusted) raise(Isolation::vm, unless_named("untrusted code needs a virtual machine of its own"));
    if (const auto earlier = parse_isolation(wish.earlier))
        raise(*earlier, unless_named(fmt::format("the task has run in a {}{}", wish.earlier,
                                                 *earlier < Isolation::microvm ? " sandbox" : "")));
    if (floor.isolation < Isolation::microvm && TRY(vm::has_proved_hardware(wish.data)))
        raise(Isolation::microvm, unless_named("`auto` is the microvm here"));
    return floor;
}

Result<Choice> choose_and_check(const TierWish& wish) {
    auto choice = TRY(choose(wish));
    const bool has_engine =
        contains(std::array{Isolation::podman, Isolation::docker, Isolation::kubernetes}, choice.isolation);
    if (wish.names_runtime && !has_engine && !wish.starts_containers)
        return fail(
            "--runtime is for an engine, and the {} tier has none. Add `--isolation podman` or `--isolation docker`",
            name_of(choice.isolation));
    const auto is_above_docker = [](const std::string& name) { return parse_isolation(name) != Isolation::docker; };
    if (wish.starts_containers && (wish.untrusted || std::ranges::any_of(wish.floors, is_above_docker)))
        return fail(
            "--docker runs the task's containers in the host's engine, which is less than {} asks for. Leave one out",
            wish.untrusted ? "--untrusted" : "`min_isolation`");
    return choice;
}

}  // namespace

Result<const Tier*> find_tier(std::string_view name) {
    return tier_of(TRY(parse_isolation(name)));
}

Result<const Tier*> pick_tier(const TierWish& wish) {
    return tier_of(TRY(choose_and_check(wish)).isolation);
}

Result<const Tier*> ready_tier(const TierWish& wish) {
    const auto choice = TRY(choose_and_check(wish));
    const auto* tier = tier_of(choice.isolation);
    if (const auto ready = tier->probe(wish.data); !ready)
        return choice.why.empty() ? Failure(ready.error()) : fail("{}, but {}", choice.why, ready.error().message);
    return tier;
}

}  // namespace berm
