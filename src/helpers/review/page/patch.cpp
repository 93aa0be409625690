#include "helpers/review/page/patch.hpp"

#include <charconv>

#include "helpers/review/page/html.hpp"

namespace berm::review::page {
namespace {

using LineKind = PatchLine::Kind;

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

// Undoes git's C quoting. A name that it leaves unquoted holds no quote or backslash.
std::string unquoted(std::string_view text) {
    constexpr std::string_view letters = "abtnvfr";
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') continue;
        if (text[at] != '\\' || at + 1 == text.size()) {
            bytes += text[at];
            continue;
        }
        const auto digits = text.substr(++at, 3);
        unsigned code = 0;
        if (const auto letter = letters.find(text[at]); letter != std::string_view::npos) {
            bytes += static_cast<char>('\a' + letter);
        } else if (std::from_chars(digits.begin(), digits.end(), code, 8).ptr == digits.end()) {
            bytes += static_cast<char>(code);
            at += digits.size() - 1;
        } else {
            bytes += text[at];
        }
    }
    return bytes;
}

// Names can hold " b/", so "a/OLD b/NEW" is cut by length. The two differ only by a rename, whose own lines lack the
// folder of a submodule.
std::pair<Path, Path> both_names(std::string_view names, std::size_t renamed_from, std::size_t renamed_to) {
    const auto known = std::string_view("a/ b/").size() + renamed_from + renamed_to;
    if (names.size() < known) return {names, names};
    const auto shared = (names.size() - known) / 2;
    return {names.substr(2, shared + renamed_from), names.substr(names.size() - shared - renamed_to)};
}

// In "@@ -12,3 +14,5 @@".
std::uint64_t number_after(std::string_view hunk, char sign) {
    const auto rest = cut(hunk, sign).second;
    return parse_unsigned(rest.substr(0, rest.find_first_of(", "))).value_or(0);
}

}  // namespace

Patch::Patch(const Findings& findings) {
    for (const auto& finding : findings) {
        if (finding.path.empty()) continue;
        auto& lines = flagged_[finding.path];
        if (finding.line != 0) lines.insert(finding.line);
    }
}

void Patch::add_line(std::string_view line) {
    // Every line of a file's content comes after a sign, so none can pass for a header.
    if (take_prefix(line, "diff --git ")) {
        ++totals_.files;
        names_ = unquoted(line);
        file_ = {.path = both_names(names_, 0, 0).second};
        in_header_ = true;
        is_kept_ = false;
        place_file();
    } else if (in_header_ && !line.starts_with("@@")) {
        read_header(line);
        place_file();
    } else {
        in_header_ = false;
        read_change(line);
    }
}

void Patch::read_header(std::string_view line) {
    if (take_prefix(line, "old mode ") || take_prefix(line, "deleted file mode ")) {
        file_.old_mode = line;
    } else if (take_prefix(line, "new mode ") || take_prefix(line, "new file mode ")) {
        file_.new_mode = line;
    } else if (take_prefix(line, "rename from ")) {
        file_.renamed_from = unquoted(line);
    } else if (take_prefix(line, "rename to ")) {
        std::tie(file_.renamed_from, file_.path) =
            both_names(names_, file_.renamed_from.str().size(), unquoted(line).size());
    } else if (line.starts_with("Binary files ")) {
        file_.binary = true;
    }
}

// Any line of a header can be its last, so the file is placed anew after each.
void Patch::place_file() {
    if (is_kept_) files_.pop_back();
    const bool is_flagged = flagged_.contains(file_.path) || flagged_.contains(file_.renamed_from);
    is_kept_ = files_.size() < (is_flagged ? 2 * most_files : most_files);
    if (is_kept_) files_.push_back(file_);
}

void Patch::read_change(std::string_view line) {
    if (line.starts_with("@@")) {
        before_ = number_after(line, '-');
        after_ = number_after(line, '+');
        keep({LineKind::hunk}, line);
    } else if (take_prefix(line, "+")) {
        ++totals_.added;
        keep({LineKind::added, 0, after_}, line);
        ++after_;
    } else if (take_prefix(line, "-")) {
        ++totals_.removed;
        keep({LineKind::removed, before_++, 0}, line);
    } else if (take_prefix(line, "\\ ")) {
        keep({LineKind::remark}, line);
    } else {
        take_prefix(line, " ");
        keep({LineKind::context, before_++, after_}, line);
        ++after_;
    }
}

bool Patch::Room::take(std::size_t size) {
    // Once a line does not fit, no shorter one may: the rest would be a scatter of gaps.
    if (size > bytes) lines = 0;
    if (lines == 0) return false;
    --lines;
    bytes -= size;
    return true;
}

bool Patch::has_room_for(std::size_t size) {
    constexpr std::uint64_t around = 3;
    const auto& file = files_.back();
    const bool is_short = file.lines.size() < most_lines_of_file;
    auto flagged = flagged_.find(file.path);
    if (flagged == flagged_.end()) flagged = flagged_.find(file.renamed_from);
    if (flagged == flagged_.end()) return is_short && plain_room_.take(size);
    if (is_short && flagged_room_.take(size)) return true;
    const auto nearest = flagged->second.lower_bound(after_ - std::min(after_, around));
    const bool is_near = nearest != flagged->second.end() && *nearest <= after_ + around;
    return is_near && near_room_.take(size);
}

void Patch::keep(PatchLine line, std::string_view text) {
    if (!is_kept_) return;
    auto& file = files_.back();
    if (line.kind == LineKind::added) ++file.added;
    if (line.kind == LineKind::removed) ++file.removed;
    const auto kept = start_of(text, longest_line);
    if (has_room_for(kept.size())) {
        line.text = kept;
        line.left_out = text.size() - kept.size();
        file.lines.push_back(std::move(line));
    } else if (line.kind != LineKind::hunk && line.kind != LineKind::remark) {
        if (file.lines.empty() || file.lines.back().kind != LineKind::gap) file.lines.push_back({LineKind::gap});
        ++file.lines.back().left_out;
    }
}

}  // namespace berm::review::page
