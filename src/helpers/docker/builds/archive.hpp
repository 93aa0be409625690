#pragma once

// A tar archive in memory, as a tree of files: a build's context, or what one stage takes from another.

#include <map>

#include "base/tar.hpp"
#include "helpers/gateway/http_io.hpp"

namespace berm::docker {

// Only what UploadScreen passes is read. Paths are relative, and every entry's folders are entries too.
class Archive {
public:
    static Result<Archive> read(gateway::Channel& channel, gateway::Framing body);
    static Result<Archive> of(std::string_view bytes);

    // Follows links as if the archive were the root. Null where nothing is there.
    [[nodiscard]] const TarEntry* find(const Path& path) const;
    // The paths that fit a pattern with '*', '?' and '['.
    [[nodiscard]] std::vector<Path> matches(const Path& pattern) const;
    // Their paths are relative to the folder.
    [[nodiscard]] std::vector<TarEntry> beneath(const Path& folder) const;

private:
    using Take = std::function<Result<>(std::string_view)>;
    static Result<Archive> screened(const std::function<Result<>(const Take&)>& pour);
    Result<> index();
    void add(TarEntry entry);

    std::shared_ptr<std::string> bytes_;  // the entries point into these
    std::map<Path, TarEntry> entries_;
};

// Without a leading slash, and with no way above the top.
Path inside_archive(const Path& path);

}  // namespace berm::docker
