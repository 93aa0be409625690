#include "protocol/codec.hpp"
#include "protocol/rig_messages.hpp"

namespace berm::protocol {

template <>
inline constexpr bool codec::has_own_tags<ToRig> = true;
template <>
inline constexpr bool codec::has_own_tags<FromRig> = true;
template <>
inline constexpr bool codec::has_own_tags<StoredFacts> = true;

BERM_CODEC(ToRig);
BERM_CODEC(FromRig);
BERM_CODEC(StoredFacts);

}  // namespace berm::protocol
