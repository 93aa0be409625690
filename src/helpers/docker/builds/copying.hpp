#pragma once

// COPY and ADD: which files they take, and where those go.

#include "helpers/docker/builds/workbench.hpp"

namespace berm::docker {

// One thing to copy: a file, or what a folder holds.
struct CopySource {
    bool is_folder = false;
    std::vector<TarEntry> entries;
    std::shared_ptr<const void> storage;  // of the entries' contents
};

Result<std::vector<CopySource>> sources_in_context(const Archive& context, const std::string& pattern, bool unpacks);
Result<std::vector<CopySource>> sources_in_image(const Workbench& image, const std::string& pattern);
CopySource source_of_text(const std::string& name, std::string text, mode_t mode);
// Changes when the files do, and not with their times.
std::string digest_of_sources(const std::vector<CopySource>& sources);

struct CopyTarget {
    Path path;
    bool is_folder = false;  // it was written with a last slash
    std::optional<std::string> owner;
    std::optional<mode_t> mode;
};
Result<> copy_into(const Workbench& bench, std::vector<CopySource> sources, const CopyTarget& target);

}  // namespace berm::docker
