#pragma once

// Counts the paths that trees expand to, without expanding them: ten small trees that each name the next ten times
// stand for ten billion files, and any recursive git command would try to list them.

#include <map>

#include "helpers/quarantine/object_reader.hpp"

namespace berm {

class TreeSizes {
public:
    explicit TreeSizes(std::size_t id_size) : id_size_(id_size) {}

    // Reads these trees and all beneath them.
    Result<> load(ObjectReader& objects, Strings trees, std::size_t deepest);
    // Takes the body of a tree object.
    Result<> add(const std::string& id, std::string_view body);
    // How many more paths one tree has than another. This and `paths_in` stop counting at 2^40.
    Result<std::uint64_t> growth(ObjectReader& objects, const std::string& from, const std::string& to,
                                 std::size_t deepest);
    std::uint64_t paths_in(const std::string& id);

private:
    struct Tree {
        std::uint64_t entries = 0;
        Strings subtrees;
        std::optional<std::uint64_t> paths;
    };
    static constexpr std::uint64_t countless = 1ULL << 40U;
    Result<> read(ObjectReader& objects, const Strings& trees);

    std::size_t id_size_;
    std::map<std::string, Tree> trees_;
};

}  // namespace berm
