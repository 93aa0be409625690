#pragma once

#include "workspace/import/survey.hpp"
#include "workspace/import/tree_edit.hpp"

namespace berm {

// Makes the tree of a result from the start's. git is given an index of only the files that changed, and of those
// that say how to store them.
class TreeBuilder {
public:
    static Result<TreeBuilder> open(const ImportContext& context);

    [[nodiscard]] const Tracked& tracked() const { return tracked_; }
    // For an object that the user's repository already has.
    void set(const Path& path, const TrackedFile& file);
    // Fetches the written files and stores them as the user's git would, with the start's attributes.
    Result<EditedTree> write_tree(const Survey& survey);

private:
    TreeBuilder(const ImportContext& context, IndexFile start);
    Result<> write_index() const;
    Result<EditedTree> store_trees(const std::set<Path>& removed, const std::vector<Path>& fetched) const;
    Result<std::vector<Path>> fetch(const std::vector<LayerFile>& files, const Path& destination);
    Result<> drop_unfiltered(std::vector<Path>& paths);
    Result<> add(const std::vector<Path>& paths, Strings& refused);
    Result<> set_attribute_files(const std::vector<LayerFile>& files);
    void remove(const Path& path);
    Result<> flush();

    const ImportContext& context_;
    Git git_;
    Tracked tracked_;
    IndexFile::Entries given_to_git_;
    std::string orders_;
};

}  // namespace berm
