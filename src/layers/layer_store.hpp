#pragma once

// One repository's cache of read-only layers. A layer is a folder that never changes once it has its name. Its `files`
// are laid over those of the layers that its `beneath` file lists.

#include <functional>
#include <set>

#include "base/files.hpp"

namespace berm {

// "SLOT-DIGEST". The layers of one slot are versions of one thing.
using LayerId = std::string;

class LayerStore {
public:
    LayerStore(Path folder, Path scratch) : folder_(std::move(folder)), scratch_(std::move(scratch)) {}

    // Nothing is pruned while the lease is held.
    [[nodiscard]] Result<Fd> lease() const;

    // Calls `build` on an empty folder unless the layer exists. Of several callers, one builds and the rest wait.
    Result<> ensure(const LayerId& id, const std::function<Result<>(const Path&)>& build);
    // Like `ensure`, for a text that takes a while to work out.
    Result<std::string> remember(const LayerId& id, const std::function<Result<std::string>()>& work_out);
    [[nodiscard]] bool has(const LayerId& id) const;
    // Waits until no other process has the slot's turn, for a build that is too long to hold up every other.
    [[nodiscard]] Result<Fd> take_turn(std::string_view slot) const;
    [[nodiscard]] bool has_grown() const { return grown_; }

    [[nodiscard]] Path path_of(const LayerId& id) const { return folder_ / id; }
    [[nodiscard]] const Path& scratch() const { return scratch_; }
    // For files that only save time, and may vanish.
    [[nodiscard]] Path memos() const { return folder_ / ".memos"; }
    // The layer and those beneath it, topmost first.
    [[nodiscard]] std::vector<LayerId> stack_of(const LayerId& id) const;
    // Most recently used first.
    [[nodiscard]] std::vector<LayerId> in_slot(std::string_view slot) const;

    enum class Prune : std::uint8_t { superseded, all_unused };
    // Returns how many layers went. `find_in_use` is called once no lease is held; if one is, nothing happens.
    std::size_t prune(Prune extent, const std::function<std::set<LayerId>()>& find_in_use) const;

private:
    Path folder_;
    Path scratch_;
    bool grown_ = false;
};

constexpr std::string_view source_slot_prefix = "source_";

}  // namespace berm
