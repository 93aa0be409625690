#include "commands/report_file.hpp"

#include <fcntl.h>

#include <cstring>

#include "base/files.hpp"
#include "commands/options.hpp"
#include "remote/laptop_link.hpp"
#include "remote/pieces.hpp"

namespace berm::cli {
namespace {

// A repository can plant a link under a likely name.
Result<Fd> open_report(const Path& path, mode_t mode) {
    auto opened = open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode);
    if (opened) return opened;
    const int code = opened.error().code;
    return fail("{}: {}. Name another file", path, code == ELOOP ? "it is a link" : std::strerror(code));
}

}  // namespace

Result<std::optional<ReportFile>> ReportFile::named_in(const Options& options, Kind kind) {
    const auto option = std::array{html_option, markdown_option, sarif_option}.at(static_cast<std::size_t>(kind));
    const auto named = options.last(option);
    if (!named) return std::nullopt;
    ReportFile file(kind, *named);
    if (kind != Kind::page && remote::laptop() == nullptr) {
        auto opened = open_report(file.path_, 0644);
        if (!opened) return fail("--{}: cannot write {}", option.name, opened.error().message);
        file.opened_ = std::move(*opened);
    }
    return std::optional(std::move(file));
}

Result<> ReportFile::write(std::string_view bytes) const {
    if (const auto* laptop = remote::laptop()) {
        TRY(laptop->send(protocol::WriteFile{kind_, bytes.size()}));
        TRY(remote::send_pieces(bytes, [&](protocol::Content piece) { return laptop->send(std::move(piece)); }));
        TRY(laptop->receive());
        return {};
    }
    if (opened_) return write_all(opened_.get(), bytes);
    // The diff may hold a secret.
    const auto page = open_report(path_, 0600);
    if (!page) return fail("cannot write the page to {}", page.error().message);
    const auto written = write_all(page->get(), bytes);
    return written ? written : fail("cannot write the page to {}: {}", path_, std::strerror(written.error().code));
}

}  // namespace berm::cli
