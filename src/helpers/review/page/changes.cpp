#include "helpers/review/page/changes.hpp"

namespace berm::review::page {
namespace {

using Row = PatchLine::Kind;

// The part of a line that differs from the line that it replaces.
struct Stretch {
    std::size_t from = 0;
    std::size_t to = 0;
};

// Every byte beyond ASCII is part of a word, so a stretch never splits a character.
bool is_in_word(char byte) {
    const auto code = static_cast<unsigned char>(byte);
    return code >= 0x80 || code == '_' || std::isalnum(code) != 0;
}

std::pair<Stretch, Stretch> differing_words(std::string_view one, std::string_view other) {
    std::size_t start = std::ranges::mismatch(one, other).in1 - one.begin();
    while (start > 0 && is_in_word(one[start - 1])) --start;
    const auto shorter = std::min(one.size(), other.size());
    std::size_t end = 0;
    while (start + end < shorter && one[one.size() - end - 1] == other[other.size() - end - 1]) ++end;
    while (end > 0 && is_in_word(one[one.size() - end])) --end;
    // Where little is shared, emphasis is noise.
    if (3 * (start + end) < std::max(one.size(), other.size())) return {};
    return {{start, one.size() - end}, {start, other.size() - end}};
}

// A file with CRLF endings would otherwise have a warning on every line.
std::string_view without_return(std::string_view text) {
    return text.substr(0, text.size() - (text.ends_with('\r') ? 1 : 0));
}

// Pairs each run of removed lines with an equal run of added ones.
std::vector<Stretch> stretches_of(const std::vector<PatchLine>& lines) {
    const auto run_at = [&](std::size_t start, Row kind) {
        auto end = start;
        while (end < lines.size() && lines[end].kind == kind) ++end;
        return end - start;
    };
    std::vector<Stretch> stretches(lines.size());
    for (std::size_t at = 0; at < lines.size();) {
        const auto removed = run_at(at, Row::removed);
        if (removed != 0 && removed == run_at(at + removed, Row::added)) {
            for (auto one = at; one < at + removed; ++one) {
                std::tie(stretches[one], stretches[one + removed]) =
                    differing_words(without_return(lines[one].text), without_return(lines[one + removed].text));
            }
        }
        at += std::max<std::size_t>(removed, 1);
    }
    return stretches;
}

Html code_of(const PatchLine& line, Stretch stretch) {
    const auto text = without_return(line.text);
    auto code = stretch.from == stretch.to
                    ? Html::text(text)
                    : Html::of("{}<em>{}</em>{}", text.substr(0, stretch.from),
                               text.substr(stretch.from, stretch.to - stretch.from), text.substr(stretch.to));
    if (text.size() < line.text.size()) code.add(R"(<mark class="cr">\r</mark>)");
    if (line.left_out != 0) code.add("<mark>… {}</mark>", count_of(line.left_out, "more byte"));
    return code;
}

Html row_of(const PatchLine& line, Stretch stretch, const Html& id, std::string_view task) {
    if (line.kind == Row::gap) {
        return Html::of(R"(<p class="cut">{} left out. See <code>berm diff {}</code>.</p>)",
                        count_of(line.left_out, "line"), task);
    }
    constexpr std::array classes{"same", "add", "del", "hunk", "remark"};
    const auto number = [](std::uint64_t value) { return value == 0 ? "" : std::to_string(value); };
    return Html::of(R"(<div class="{}"{}><i>{}</i><i>{}</i><code>{}</code></div>)"
                    "\n",
                    classes.at(static_cast<std::size_t>(line.kind)), id, number(line.before), number(line.after),
                    code_of(line, stretch));
}

bool shows_line(const PatchFile& file, std::uint64_t number) {
    return number != 0 && std::ranges::find(file.lines, number, &PatchLine::after) != file.lines.end();
}

Html remark_on(const Finding& finding) {
    return Html::of(R"(<p class="flag {}">{} <bdi>{}</bdi></p>)", tone_of(finding.severity), label_of(finding),
                    finding.message);
}

Html tags_of(const PatchFile& file) {
    Html tags;
    const auto tag = [&](std::string_view text) { tags.add(R"(<span class="tag">{}</span>)", text); };
    if (file.old_mode.empty() != file.new_mode.empty()) tag(file.old_mode.empty() ? "new" : "deleted");
    if (!file.renamed_from.empty()) tag("was " + file.renamed_from.str());
    if (file.new_mode == "100755") tag("executable");
    if (file.new_mode == "100644" && file.old_mode == "100755") tag("no longer executable");
    if (file.new_mode == "120000") tag("link");
    if (file.new_mode == "160000") tag("submodule");
    if (file.binary) tag("binary");
    if (std::ranges::any_of(file.lines, &PatchLine::left_out)) tag("shown in part");
    return tags;
}

}  // namespace

std::string_view tone_of(Severity severity) {
    constexpr std::array tones{"bad", "warn", "plain"};
    return tones.at(static_cast<std::size_t>(severity));
}

Html label_of(const Finding& finding) {
    return Html::of(R"(<span class="pill">{}</span> <b>{}</b>)", name_of(finding.severity), finding.kind);
}

Changes::Changes(const Patch& patch, std::span<const Finding> findings)
    : files_left_out_(patch.totals().files - patch.files().size()) {
    // A file that became a link is there twice, and its findings are about the second.
    std::map<Path, std::size_t> by_path;
    for (const auto& file : patch.files()) {
        by_path.emplace(file.renamed_from, files_.size());
        by_path[file.path] = files_.size();
        files_.push_back({&file});
    }
    by_path.erase(Path());
    for (const auto& finding : findings) {
        if (const auto found = by_path.find(finding.path); found != by_path.end())
            files_[found->second].findings.push_back(&finding);
    }
    std::ranges::sort(files_, {}, [&](const Shown& shown) {
        const auto rank = shown.findings.empty() ? std::ssize(findings) : shown.findings.front() - findings.data();
        return std::pair(rank, shown.file);
    });
}

std::string Changes::anchor_of(const Finding& finding) const {
    for (std::size_t index = 0; index < files_.size(); ++index) {
        if (!contains(files_[index].findings, &finding)) continue;
        return shows_line(*files_[index].file, finding.line) ? fmt::format("f{}-{}", index, finding.line)
                                                             : fmt::format("f{}", index);
    }
    return {};
}

Html Changes::file_html(std::size_t index, bool open, std::string_view task) const {
    const auto& file = *files_[index].file;
    const auto& findings = files_[index].findings;
    Html body;
    std::map<std::uint64_t, Html> remarks;
    for (const auto* finding : findings)
        (shows_line(file, finding->line) ? remarks[finding->line] : body) += remark_on(*finding);

    const auto stretches = stretches_of(file.lines);
    for (std::size_t at = 0; at < file.lines.size(); ++at) {
        const auto& line = file.lines[at];
        const auto remark = remarks.extract(line.after);
        body += row_of(line, stretches[at], remark ? Html::of(R"( id="f{}-{}")", index, line.after) : Html(), task);
        if (remark) body += remark.mapped();
    }
    if (file.lines.empty())
        body.add(R"(<p class="none">{}</p>)", file.binary ? "A binary file is not shown." : "No lines changed.");
    if (std::ranges::any_of(file.lines, [](const auto& line) { return line.kind != Row::gap && line.left_out != 0; }))
        body.add(R"(<p class="cut">Long lines were cut. See <code>berm diff {}</code>.</p>)", task);

    auto tags = tags_of(file);
    if (!findings.empty()) {
        tags.add(R"(<span class="pill {}">{}</span>)", tone_of(findings.front()->severity),
                 count_of(findings.size(), "finding"));
    }
    return Html::of(R"(<details class="card file" id="f{}"{}><summary><span class="name"><bdi>{}</bdi>{}</span>)"
                    R"(<span class="counts"><ins>+{}</ins> <del>−{}</del></span></summary>)"
                    "\n{}</details>\n",
                    index, open ? " open" : "", file.path.str(), tags, file.added, file.removed, body);
}

Html Changes::html(std::string_view task) const {
    if (files_.empty()) return Html::of(R"(<p class="card none">No file changed.</p>)");
    // A long file starts closed, and so do all after the first screens, unless they have findings.
    constexpr std::size_t long_file = 300;
    constexpr std::size_t enough_open = 1000;
    Html html;
    std::size_t lines_open = 0;
    for (std::size_t index = 0; index < files_.size(); ++index) {
        const auto lines = files_[index].file->lines.size();
        const bool open =
            !files_[index].findings.empty() || (lines != 0 && lines <= long_file && lines_open < enough_open);
        if (open) lines_open += lines;
        html += file_html(index, open, task);
    }
    if (files_left_out_ != 0) {
        html.add(R"(<p class="card cut">{} left out. See <code>berm diff {}</code>.</p>)",
                 count_of(files_left_out_, "file"), task);
    }
    return html;
}

}  // namespace berm::review::page
