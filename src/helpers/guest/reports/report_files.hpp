#pragma once

// Finds the test reports that a command writes, and sends them to the host. A report that was in the project before
// counts only if the command writes it again.

#include <map>

#include "boundary/view/globs.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

class ReportFiles {
public:
    explicit ReportFiles(const protocol::ReportSearch& search);

    // The Python environments that the search for reports came upon.
    [[nodiscard]] const std::vector<Path>& virtual_environments() const { return before_.virtual_environments; }
    void send_new(protocol::HostLink& host) const;

private:
    struct File {
        protocol::ReportKind kind{};
        std::int64_t modified = 0;
    };
    struct Survey {
        std::map<Path, File> files;  // relative to the project
        std::vector<Path> virtual_environments;
    };

    void look_in(const Path& folder, std::size_t depth, Survey& survey) const;
    [[nodiscard]] std::optional<protocol::ReportKind> kind_of(const Path& file) const;

    Path project_;
    Globs globs_;
    Survey before_;
};

}  // namespace berm::guest
