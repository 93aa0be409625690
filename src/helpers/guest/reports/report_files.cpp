#include "helpers/guest/reports/report_files.hpp"

#include <dirent.h>
#include <fcntl.h>

#include "base/files.hpp"
#include "helpers/guest/reports/hooks.hpp"

namespace berm::guest {
namespace {

using protocol::ReportKind;

struct Outgoing {
    ReportKind kind{};
    Path path;
    std::string name;
};

std::vector<Outgoing> files_of_hooks() {
    std::vector<Outgoing> files;
    for (const auto& name : names_in(journals_folder)) {
        auto kind = ReportKind::journal;
        if (name.ends_with(".cargo")) kind = ReportKind::cargo_log;
        if (name.ends_with(".ctest")) kind = ReportKind::ctest_log;
        if (name.ends_with(".details")) kind = ReportKind::ctest_details;
        files.push_back({kind, Path(journals_folder) / name, "a runner's report"});
    }
    for (const auto& name : names_in(googletest_folder))
        files.push_back({ReportKind::googletest, Path(googletest_folder) / name, name});
    files.push_back({ReportKind::googletest_unfinished, googletest_unfinished_file, "GoogleTest"});
    return files;
}

Result<> send_report(protocol::HostLink& host, const Outgoing& file, std::size_t size) {
    const auto opened = TRY(open_file(file.path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW));
    auto name = file.name;
    for (std::size_t sent = 0; !name.empty() || sent < size;) {
        const auto bytes = TRY(read_some(opened.get()));
        host.send(protocol::ReportPiece{file.kind, std::exchange(name, {}), bytes});
        sent = bytes.empty() ? size : sent + bytes.size();
    }
    return {};
}

Result<> send_reports(protocol::HostLink& host, const std::vector<Outgoing>& files) {
    std::vector<std::pair<const Outgoing*, std::size_t>> sized;
    std::size_t total = 0;
    for (const auto& file : files) {
        const auto status = status_of(file.path);
        if (!status || !S_ISREG(status->st_mode)) continue;
        total += sized.emplace_back(&file, status->st_size).second;
        if (const auto excess = excess_of_reports(sized.size(), total); !excess.empty()) return fail("{}", excess);
    }
    for (const auto& [file, size] : sized) TRY(send_report(host, *file, size));
    return {};
}

}  // namespace

ReportFiles::ReportFiles(const protocol::ReportSearch& search) : project_(search.project), globs_(search.globs) {
    look_in({}, 0, before_);
}

std::optional<ReportKind> ReportFiles::kind_of(const Path& file) const {
    const auto& text = file.str();
    if (text.ends_with("Testing/Temporary/LastTest.log")) return ReportKind::ctest_details;
    if (text.ends_with(".xml") && file.name().starts_with("TEST-")) {
        const auto parts = split(text, '/');
        const bool is_surefire = contains(parts, "surefire-reports") || contains(parts, "failsafe-reports");
        // A build inside a build folder was started by a test.
        if (is_surefire && std::ranges::count(parts, "target") < 2) return ReportKind::surefire;
        if (contains(parts, "test-results") && std::ranges::count(parts, "build") == 1) return ReportKind::gradle;
    }
    return globs_.match(file) ? std::optional(ReportKind::named) : std::nullopt;
}

void ReportFiles::look_in(const Path& folder, std::size_t depth, Survey& survey) const {
    const auto opened = open_file(project_ / folder, O_RDONLY | O_DIRECTORY);
    if (!opened || depth > report_limits::nesting) return;
    const auto entries = list_with_types(*opened).value_or(std::vector<FolderEntry>{});
    if (std::ranges::find(entries, "pyvenv.cfg", &FolderEntry::name) != entries.end()) {
        survey.virtual_environments.push_back(project_ / folder);
        if (depth != 0) return;
    }
    for (const auto& [name, type] : entries) {
        const auto path = folder / name;
        if (type == DT_DIR ||
            (type == DT_UNKNOWN && S_ISDIR(status_of(*opened, name).value_or(FileStatus{}).st_mode))) {
            if (name != ".git" && name != "node_modules") look_in(path, depth + 1, survey);
        } else if (const auto kind = kind_of(path)) {
            if (const auto status = status_of(*opened, name))
                survey.files[path] = {*kind, modified_in_nanoseconds(*status)};
        }
    }
}

void ReportFiles::send_new(protocol::HostLink& host) const {
    auto files = files_of_hooks();
    Survey after;
    look_in({}, 0, after);
    for (const auto& [path, file] : after.files) {
        const auto old = before_.files.find(path);
        if (old == before_.files.end() || old->second.modified != file.modified)
            files.push_back({file.kind, project_ / path, path.str()});
    }
    if (const auto sent = send_reports(host, files); !sent)
        host.send(protocol::ReportPiece{ReportKind::problem, "the reports", sent.error().message});
}

}  // namespace berm::guest
