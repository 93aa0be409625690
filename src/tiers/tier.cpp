#include "tiers/tier.hpp"

#include "tiers/native/native.hpp"

namespace berm {

Result<const Tier*> find_tier(std::string_view name) {
    if (name.empty() || name == "auto" || name == "native") return &native::tier();
    return fail("this berm has no isolation tier '{}'. It has `native`, which is what `auto` picks", name);
}

}  // namespace berm
