#pragma once

// Applies the scan's rules to files. Each thread has its own Inspector.

#include "helpers/review/scan/contents.hpp"
#include "helpers/review/scan/gathered.hpp"
#include "helpers/review/scan/listing.hpp"
#include "helpers/review/scan/rules.hpp"
#include "helpers/review/scan/settings.hpp"

namespace berm::review::scan {

class Inspector {
public:
    Inspector(const Rules& rules, const Fd& top, const Listing& listing, Gathered& gathered)
        : rules_(rules), top_(top), listing_(listing), gathered_(gathered), reader_(top) {}

    void inspect(const Path& path);
    // A link gives a file a second name, and with it a second meaning.
    void inspect_link(const Path& path);
    void inspect_git_file(const GitFile& file);
    // Inspects the files that hooks' commands have named so far.
    void inspect_called_scripts();

private:
    struct Role;
    struct File;

    [[nodiscard]] Role role_of(const Path& path) const;
    [[nodiscard]] std::optional<Path> target_of(const Path& link) const;
    std::optional<Contents> read(const Path& path, Reader::Expect expect);

    void check_role(const File& file, const Role& role);
    bool check_settings(const File& file, Format format, const std::vector<const Rule*>& rules);
    void report_match(const File& file, const Rule& rule, const Setting& matched);
    void check_code(const File& file, const std::string& kind, const std::string& preface = {});
    void note_calls(const File& file, const std::string& kind, std::string_view command);

    const Rules& rules_;
    const Fd& top_;
    const Listing& listing_;
    Gathered& gathered_;
    Reader reader_;
};

}  // namespace berm::review::scan
