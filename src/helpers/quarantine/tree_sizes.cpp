#include "helpers/quarantine/tree_sizes.hpp"

#include <set>

#include "base/encoding.hpp"

namespace berm {

Result<> TreeSizes::add(const std::string& id, std::string_view body) {
    auto& tree = trees_[id];
    while (!body.empty()) {
        const auto [mode_and_name, rest] = cut(body, '\0');
        if (rest.size() < id_size_) return fail("a tree is malformed");
        ++tree.entries;
        // git reads any mode of this type as a folder.
        const auto mode = cut(mode_and_name, ' ').first;
        if (mode.size() >= 5 && mode[mode.size() - 5] == '4') tree.subtrees.push_back(to_hex(rest.substr(0, id_size_)));
        body = rest.substr(id_size_);
    }
    return {};
}

Result<> TreeSizes::read(ObjectReader& objects, const Strings& trees) {
    return objects.read(trees, ObjectReader::Part::whole, [this](const ObjectReader::Object& object) {
        return object.type == "tree" ? add(std::string(object.id), object.body) : fail("a tree is missing");
    });
}

// A level at a time. A tree counts up for each place that it has in `to`, and down for each in `from`, so what the two
// share is never read.
Result<std::uint64_t> TreeSizes::growth(ObjectReader& objects, const std::string& from, const std::string& to,
                                        std::size_t deepest) {
    std::map<std::string, double> level;
    --level[from];
    ++level[to];
    double added = 0;  // a bomb passes any integer
    while (true) {
        std::erase_if(level, [](const auto& tree) { return tree.second == 0; });
        if (level.empty()) break;
        if (deepest-- == 0) return fail("their folders are nested too deep");
        Strings unread;
        for (const auto& [id, places] : level) {
            if (!trees_.contains(id)) unread.push_back(id);
        }
        if (!unread.empty()) TRY(read(objects, unread));
        for (const auto& [id, places] : std::exchange(level, {})) {
            added += places * static_cast<double>(trees_[id].entries);
            for (const auto& subtree : trees_[id].subtrees) level[subtree] += places;
        }
        if (added >= static_cast<double>(countless)) return countless;
    }
    return static_cast<std::uint64_t>(std::max(added, 0.0));
}

Result<> TreeSizes::load(ObjectReader& objects, Strings trees, std::size_t deepest) {
    for (std::set<std::string> level(trees.begin(), trees.end()); !level.empty();) {
        if (deepest-- == 0) return fail("their folders are nested too deep");
        trees.assign(level.begin(), level.end());
        TRY(read(objects, trees));
        level.clear();
        for (const auto& id : trees) {
            for (const auto& subtree : trees_[id].subtrees) {
                if (!trees_.contains(subtree)) level.insert(subtree);
            }
        }
    }
    return {};
}

std::uint64_t TreeSizes::paths_in(const std::string& id) {
    // Without recursion, since a chain of trees can be as long as the task likes. Hashes allow no cycle.
    for (Strings waiting{id}; !waiting.empty();) {
        auto& tree = trees_[waiting.back()];
        const auto before = waiting.size();
        auto paths = tree.entries;
        for (const auto& subtree : tree.paths ? Strings{} : tree.subtrees) {
            const auto& known = trees_[subtree].paths;
            if (!known) waiting.push_back(subtree);
            paths = std::min(paths + known.value_or(0), countless);
        }
        if (waiting.size() > before) continue;
        if (!tree.paths) tree.paths = paths;
        waiting.pop_back();
    }
    return trees_[id].paths.value_or(0);
}

}  // namespace berm
