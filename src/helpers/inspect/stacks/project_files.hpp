#pragma once

// Bounded reads of a project that may be hostile. None leaves the project or waits.

#include <map>

#include "base/fd.hpp"
#include "boundary/view/globs.hpp"
#include "toml/toml_file.hpp"

namespace berm::stacks {

// A parsed TOML file. A key is given with dots between its parts.
class Manifest {
public:
    explicit Manifest(const std::vector<TomlEntry>& entries = {});

    [[nodiscard]] bool has(const std::string& key) const;
    // Every value at the key or beneath it.
    [[nodiscard]] Strings values(const std::string& key) const;
    // The items of a list, without those that are tables.
    [[nodiscard]] Strings items(const std::string& key) const;
    [[nodiscard]] std::string value(const std::string& key) const;
    // The keys directly in a table.
    [[nodiscard]] Strings keys(const std::string& table) const;

private:
    std::map<std::string, Strings> values_;
};

class ProjectFiles {
public:
    // Paths are then relative to `folder`, which is relative to `top`. What cannot be read is added to `notices`.
    ProjectFiles(const Path& top, Path folder, Strings& notices);

    [[nodiscard]] bool has(const Path& path) const;
    [[nodiscard]] bool has_folder(const Path& path) const;
    // By the .gitignore at the top. A sandbox has no ignored file, even if the checkout does.
    [[nodiscard]] bool is_ignored(const Path& path, bool is_folder = false) const;
    [[nodiscard]] bool has_unignored(const Path& path) const { return has(path) && !is_ignored(path); }
    [[nodiscard]] Strings names(const Path& folder) const;
    // Of the files outside hidden, ignored and dependency folders, those that match, the shallowest first.
    [[nodiscard]] std::vector<Path> matching(std::string_view globs) const;

    // Without a BOM or carriage returns. Empty where the file is missing or cannot be read.
    [[nodiscard]] std::string text(const Path& path) const;
    // The start of a file that may be long, such as a lock file.
    [[nodiscard]] std::string head(const Path& path) const;
    // The starts of the first few hundred of these files, joined.
    [[nodiscard]] std::string sample(const std::vector<Path>& paths) const;
    [[nodiscard]] Manifest toml(const Path& path) const;

    void notice(const std::string& text) const;
    void notice_unread(const Path& path, std::string_view why) const;

private:
    [[nodiscard]] std::uint32_t type_of(const Path& path) const;
    [[nodiscard]] Result<std::string> read_up_to(const Path& path, std::size_t size) const;
    void walk();

    Fd top_;
    Path folder_;
    Strings* notices_;
    Globs ignored_;
    std::vector<Path> all_;
    mutable std::size_t bytes_read_ = 0;
};

// Whether a path lies in a folder of examples, documents, benchmarks, fixtures or other people's code.
bool is_incidental(const Path& path);

}  // namespace berm::stacks
