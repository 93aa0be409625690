#include "helpers/guest/collect/changed_paths.hpp"

#include <deque>

#include "base/tree.hpp"

namespace berm::guest {
namespace {

constexpr std::size_t longest_path_named = 1000;

}  // namespace

std::optional<Strings> changed_paths(const Path& layer, const Path& prefix) {
    auto top = layer;
    bool is_replaced = false;
    for (const auto name : split(prefix.str(), '/')) {
        top = top / name;
        if (!is_real_folder(top)) return Strings{};
        is_replaced = is_replaced || is_opaque(top);
    }
    auto names = names_in(top);
    std::erase(names, ".git");
    if (is_replaced || names.size() > most_paths_named) return std::nullopt;

    // A folder stands for all that is in it, so the search can stop anywhere.
    Strings paths;
    for (std::deque<Path> open(names.begin(), names.end()); !open.empty(); open.pop_front()) {
        const auto path = open.front();
        const bool may_enter =
            is_real_folder(top / path) && !is_opaque(top / path) && path.str().size() < longest_path_named;
        const auto inner = may_enter ? names_in(top / path) : Strings{};
        if (!may_enter || contains(inner, ".git") || paths.size() + open.size() + inner.size() > most_paths_named) {
            paths.push_back(path.str());
        } else {
            for (const auto& name : inner) open.push_back(path / name);
        }
    }
    return paths;
}

}  // namespace berm::guest
