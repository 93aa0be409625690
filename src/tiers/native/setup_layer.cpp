#include "tiers/native/setup_layer.hpp"

#include "base/task_tree.hpp"
#include "base/tree.hpp"
#include "layers/setup_layer.hpp"

namespace berm::native {
Result<> move_into_layer(const Plan& plan, const confine::State& state, const Path& project,
                         const confine::SetupLayer& layer) {
    TRY(move_tree(project, layer.folder / "project"));
    if (exists(state.folder / copy_mark)) TRY(move_tree(state.folder / copy_mark, layer.folder / copy_mark));
    if (holds_anything(state.home())) TRY(move_tree(state.home(), layer.home()));
    for (const auto& share : plan.shares) {
        const auto written = state.share(&share - plan.shares.data());
        const auto lies_around = [&](const Share& other) {
            return &other != &share && other.target.contains(share.target);
        };
        if (std::ranges::none_of(plan.shares, lies_around) && holds_anything(written))
            TRY(move_tree(written, layer.share(share.target)));
    }
    return {};
}

}  // namespace berm::native
