#pragma once

// A file that `review --html`, `check --markdown` or `check --sarif` writes, on the machine where it was typed.

#include "protocol/access_messages.hpp"
#include "settings/command.hpp"

namespace berm::cli {

class ReportFile {
public:
    using Kind = protocol::WriteFile::Kind;

    // Nothing where the option was not given. A report of `check` is emptied at once, so that after an error no earlier
    // report passes for this one.
    static Result<std::optional<ReportFile>> named_in(const Options& options, Kind kind);
    [[nodiscard]] Result<> write(std::string_view bytes) const;

private:
    ReportFile(Kind kind, Path path) : kind_(kind), path_(std::move(path)) {}

    Kind kind_;
    Path path_;
    Fd opened_;
};

}  // namespace berm::cli
