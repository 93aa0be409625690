#include "tiers/native/setup_layer.hpp"

#include <fcntl.h>

#include "base/tree.hpp"

namespace berm::native {
namespace {

// Mount points leave empty folders and files behind, which are not worth an overlay.
bool holds_anything(const Path& folder) {
    bool found = false;
    if (const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW)) {
        walk_tree(*opened, [&](const std::string& /*name*/, const FileStatus& status) {
            found = found || (!S_ISDIR(status.st_mode) && status.st_size != 0);
        });
    }
    return found;
}

}  // namespace

Result<> move_into_layer(const Plan& plan, const State& state, const Path& project, const SetupLayer& layer) {
    TRY(move_tree(project, layer.folder / "project"));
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
