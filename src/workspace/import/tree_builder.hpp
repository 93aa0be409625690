#pragma once

#include "workspace/import/survey.hpp"

namespace berm {

// Makes the tree of a result in a copy of the start's index.
class TreeBuilder {
public:
    static Result<TreeBuilder> open(const ImportContext& context);

    [[nodiscard]] const Index& tracked() const { return tracked_; }
    // For an object that the user's repository already has.
    void set(const Path& path, const IndexEntry& entry);
    // Fetches the written files and stores them as the user's git would, with the start's attributes.
    Result<ObjectId> write_tree(const Survey& survey);

private:
    explicit TreeBuilder(const ImportContext& context) : context_(context), git_(context.at_start()) {}
    Result<std::vector<Path>> fetch(const std::vector<LayerFile>& files, const Path& destination);
    Result<> drop_unfiltered(std::vector<Path>& paths);
    Result<> add(const std::vector<Path>& paths, Strings& refused);
    Result<> set_attribute_files(const std::vector<LayerFile>& files);
    void remove(const Path& path);
    Result<> flush();

    const ImportContext& context_;
    Git git_;
    Index tracked_;
    std::string orders_;
};

}  // namespace berm
