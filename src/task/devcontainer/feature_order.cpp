#include "task/devcontainer/feature_order.hpp"

#include <numeric>

#include "settings/devcontainer.hpp"

namespace berm::devcontainer {
namespace {

bool goes_by(const QueuedFeature& feature, const std::string& id) {
    const Path own = feature_without_version(feature.id);
    const Path asked = feature_without_version(id);
    // A feature that was renamed keeps its namespace.
    return own == asked || (!FeatureWish{id}.is_local() && own.parent() == asked.parent() &&
                            contains(feature.about.names, asked.name()));
}

}  // namespace

Result<std::vector<QueuedFeature>> in_install_order(const std::vector<QueuedFeature>& queue, const Strings& preferred) {
    std::vector<std::size_t> left(queue.size());
    std::iota(left.begin(), left.end(), 0);
    const auto waits_for = [&](std::size_t one, std::size_t other) {
        const auto names_other = [&](const std::string& id) { return goes_by(queue[other], id); };
        return contains(queue[one].needs, other) ||
               (one != other && std::ranges::any_of(queue[one].about.installs_after, names_other));
    };
    const auto rank_of = [&](std::size_t one) {
        return std::ranges::find_if(preferred, [&](const std::string& id) { return goes_by(queue[one], id); });
    };
    std::vector<QueuedFeature> ordered;
    while (!left.empty()) {
        auto round = left;
        std::erase_if(round, [&](std::size_t one) {
            return std::ranges::any_of(left, [&](std::size_t other) { return waits_for(one, other); });
        });
        if (round.empty()) {
            Strings ids;
            for (const auto one : left) ids.push_back(queue[one].id);
            return fail("its features wait for each other, by `dependsOn` or `installsAfter`: {}", some_of(ids));
        }
        const auto best = rank_of(std::ranges::min(round, {}, rank_of));
        std::erase_if(round, [&](std::size_t one) { return rank_of(one) != best; });
        std::ranges::sort(round, {}, [&](std::size_t one) {
            return std::tuple(feature_without_version(queue[one].id), queue[one].id, queue[one].options);
        });
        for (const auto one : round) {
            ordered.push_back(queue[one]);
            std::erase(left, one);
        }
    }
    return ordered;
}

}  // namespace berm::devcontainer
