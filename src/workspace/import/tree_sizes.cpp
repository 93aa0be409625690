#include "workspace/import/tree_sizes.hpp"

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
        if (mode.size() >= 5 && mode[mode.size() - 5] == '4') {
            tree.subtrees.push_back(to_hex(rest.substr(0, id_size_)));
        }
        body = rest.substr(id_size_);
    }
    return {};
}

// Takes the whole objects off the front of what `git cat-file --batch` has printed so far.
Result<> TreeSizes::take_batch(std::string& output) {
    std::string_view rest = output;
    while (contains(rest, '\n')) {
        const auto [header, after] = cut(rest, '\n');
        const auto fields = split(header, ' ');
        if (fields.size() != 3 || fields[1] != "tree") return fail("a tree is missing");
        const auto size = parse_unsigned(fields[2]).value_or(0);
        if (after.size() <= size) break;
        TRY(add(std::string(fields[0]), after.substr(0, size)));
        rest = after.substr(size + 1);
    }
    output.erase(0, output.size() - rest.size());
    return {};
}

Result<> TreeSizes::load(const Git& git, Strings trees, std::size_t deepest) {
    for (std::set<std::string> level(trees.begin(), trees.end()); !level.empty();) {
        if (deepest-- == 0) return fail("their folders are nested too deep");
        trees.assign(level.begin(), level.end());
        std::string output;
        Result<> parsed;
        auto reading = TRY(git.start({"cat-file", "--batch"}, join(trees, "\n") + "\n"));
        TRY(output_of(reading.finish([&](std::string_view chunk) {
            if (parsed) parsed = take_batch(output.append(chunk));
        }),
                      "cat-file"));
        TRY(parsed);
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
    constexpr std::uint64_t countless = 1ULL << 40U;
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
