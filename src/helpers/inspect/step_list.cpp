#include "helpers/inspect/step_list.hpp"

#include <cmark.h>

#include <memory>
#include <span>

namespace berm {
namespace {

constexpr std::size_t most_steps = 1000;
constexpr const char* blanks_of_line = " \t";

std::string_view without_marker(std::string_view line) {
    const auto first = line.substr(0, line.find_first_of(blanks_of_line));
    const bool is_number =
        (first.ends_with('.') || first.ends_with(')')) && parse_unsigned(first.substr(0, first.size() - 1));
    return first == "-" || first == "*" || first == "+" || is_number ? trim(line.substr(first.size())) : line;
}

bool is_struck_out(std::string_view item) {
    const auto line = trim(cut(item, '\n').first);
    return line.size() > 4 && line.starts_with("~~") && line.find("~~", 2) == line.size() - 2;
}

enum class TickBox : std::uint8_t { none, open, ticked };

TickBox box_of(std::string_view item) {
    if (is_struck_out(item)) return TickBox::ticked;
    if (item.size() > 3 && !trim(item.substr(3, 1)).empty()) return TickBox::none;
    if (item.starts_with("[ ]")) return is_struck_out(trim(item.substr(3))) ? TickBox::ticked : TickBox::open;
    return item.starts_with("[x]") || item.starts_with("[X]") || item.starts_with("[-]") ? TickBox::ticked
                                                                                         : TickBox::none;
}

enum class Heading : std::uint8_t {
    plain,
    step,      // "Step 1: ..." or "Task 1"
    numbered,  // "1. ..." or "Phase 1", which may be a step or a group of steps
    aside,     // "Notes" or "Out of scope"
};

Heading kind_of_heading(std::string_view title) {
    auto words = lower_case(box_of(title) != TickBox::none && title.starts_with('[') ? title.substr(3) : title);
    std::erase_if(words, [](char letter) { return contains("*_~:#", letter); });
    const auto bare = trim(words);
    const auto [first, rest] = cut(bare, ' ');
    const auto is_in = [](std::string_view list, std::string_view word) { return contains(split(list, ','), word); };
    if (!rest.empty() && rest.find_first_of("0123456789") == 0) {
        if (is_in("step,task", first)) return Heading::step;
        if (is_in("phase,part,stage,milestone", first)) return Heading::numbered;
    }
    if (!rest.empty() && first != "-" && without_marker(bare) != bare) return Heading::numbered;
    return is_in(
               "out of scope,not in scope,non-goals,notes,context,background,constraints,rules,references,done,"
               "completed",
               bare)
               ? Heading::aside
               : Heading::plain;
}

bool is_fence(std::string_view line) {
    return trim(line).starts_with("```") || trim(line).starts_with("~~~");
}

// What stands before a line's first code. The line may be an item of its own, with words in bold.
std::string label_of(std::string_view line) {
    auto label = lower_case(without_marker(trim(cut(line, '`').first)));
    std::erase_if(label, [](char letter) { return letter == '*' || letter == '_' || letter == ' '; });
    return label;
}

bool is_verify_line(std::string_view line) {
    return label_of(line).starts_with("verify:");
}

// The command of a line such as "Verify: `make test`".
std::string_view command_to_verify_in(std::string_view line) {
    const auto label = label_of(line);
    const auto code = trim(line.substr(std::min(line.find('`'), line.size())));
    const auto ticks = code.substr(0, code.find_first_not_of('`'));
    const auto end = code.find(ticks, ticks.size());
    if (label != "verify:" || ticks.empty() || end == std::string_view::npos || code.size() > end + ticks.size() + 1)
        return {};
    return trim(code.substr(ticks.size(), end - ticks.size()));
}

void add_step(StepList& list, std::string_view item) {
    const auto box = box_of(item);
    if (box == TickBox::ticked) ++list.ticked;
    const auto prompt = trim(item.substr(box == TickBox::open ? 3 : 0));
    if (box == TickBox::ticked || prompt.empty()) return;
    Strings commands;
    bool is_code = false;
    bool has_loose_verify = false;
    for (const auto line : split(prompt, '\n')) {
        is_code = is_code != is_fence(line);
        if (is_code || !is_verify_line(line)) continue;
        const auto command = command_to_verify_in(line);
        has_loose_verify = has_loose_verify || command.empty();
        if (!command.empty()) commands.emplace_back(command);
    }
    list.steps.push_back({std::string(prompt),
                          commands.size() > 1 ? "(" + join(commands, ") && (") + ")" : join(commands, ""),
                          has_loose_verify});
}

// An indented line or a block of code goes on with the step before it, and a line that starts with '#' is a comment.
StepList one_step_a_line(const Strings& lines) {
    Strings items;
    std::size_t margin = 0;
    bool is_code = false;
    for (const auto& line : lines) {
        const auto content = trim(line);
        const auto indent = line.find_first_not_of(blanks_of_line);
        const bool is_in_fences = std::exchange(is_code, is_code != is_fence(line)) || is_code;
        const bool is_rule = content.find_first_not_of("-=*_ ") == std::string_view::npos;
        if (!items.empty() && (is_in_fences || (!is_rule && indent > margin))) {
            items.back() += fmt::format("\n{}", is_in_fences ? line : content);
        } else if (!is_in_fences && !is_rule && !content.starts_with('#')) {
            items.emplace_back(without_marker(content));
            margin = indent;
        }
    }
    StepList list;
    for (const auto& item : items) add_step(list, item);
    return list;
}

class MarkdownPlan {
public:
    explicit MarkdownPlan(const Strings& lines) : lines_(lines) {}

    // Nothing where the text has neither a list nor headings that are steps.
    std::optional<StepList> read() {
        const auto text = join(lines_, "\n");
        const std::unique_ptr<cmark_node, void (*)(cmark_node*)> document(
            cmark_parse_document(text.data(), text.size(), CMARK_OPT_DEFAULT), cmark_node_free);
        const auto blocks = children_of(document.get());
        std::vector<Section> sections(1);
        for (auto* block : blocks) {
            if (level_of(block) != 0)
                sections.push_back({title_of(block), level_of(block), kind_of_heading(title_of(block))});
            sections.back().blocks.push_back(block);
        }
        const bool has_list = std::ranges::any_of(blocks, is_list);
        // In a file of one step a line, a single '#' starts a comment.
        for (auto& section : sections) {
            if (section.level == 1 && !has_list) section.kind = Heading::plain;
        }
        if (const auto kind = headings_that_are_steps(sections)) {
            take_headings(sections, *kind);
        } else if (has_list) {
            take_lists(sections);
        } else {
            return std::nullopt;
        }
        StepList list{.context = has_prose_ ? join(context_, "\n\n") : ""};
        for (const auto& item : items_) add_step(list, item);
        return list;
    }

private:
    // A heading and all up to the next one. The first has no heading.
    struct Section {
        std::string title;
        int level = 0;
        Heading kind = Heading::plain;
        std::vector<cmark_node*> blocks;
    };

    static int level_of(cmark_node* block) { return cmark_node_get_heading_level(block); }

    std::string title_of(cmark_node* heading) const {
        const auto source = source_of(heading);
        const auto line = cut(source, '\n').first;
        return std::string(trim(line.substr(std::min(line.find_first_not_of('#'), line.size()))));
    }

    [[nodiscard]] bool has_marked_list(const Section& section) const {
        return std::ranges::any_of(section.blocks, [this](cmark_node* block) { return is_marked_list(block); });
    }

    [[nodiscard]] std::optional<Heading> headings_that_are_steps(const std::vector<Section>& sections) const {
        if (std::ranges::find(sections, Heading::step, &Section::kind) != sections.end()) return Heading::step;
        // Numbered headings that each have only a list, or that stand beside numbered steps, are groups.
        const bool has_own_text = std::ranges::any_of(sections, [](const Section& one) {
            return one.kind == Heading::numbered && (one.blocks.size() == 1 || !is_list(one.blocks[1]));
        });
        if (!has_own_text || std::ranges::any_of(sections, [this](const Section& one) { return has_marked_list(one); }))
            return std::nullopt;
        return Heading::numbered;
    }

    // A step has its subheadings too. It is done if it has boxes, and all are ticked.
    void take_headings(const std::vector<Section>& sections, Heading kind) {
        for (auto section = sections.begin(); section != sections.end();) {
            if (section->kind != kind) {
                take(*section++, false);
                continue;
            }
            const auto end = std::find_if(section + 1, sections.end(), [&](const Section& later) {
                return later.level <= section->level || (kind == Heading::step && later.kind == kind);
            });
            Strings parts;
            bool has_box = false;
            for (const auto& part : std::span(section, end)) {
                for (auto* block : part.blocks) {
                    if (is_text(block)) parts.push_back(parts.empty() ? section->title : source_of(block));
                    has_box = has_box || (is_list(block) && has_boxes(block));
                }
            }
            const auto text = join(parts, "\n\n");
            const bool is_done = has_box && std::ranges::none_of(split(text, '\n'), [](std::string_view line) {
                                     return box_of(without_marker(trim(line))) == TickBox::open;
                                 });
            items_.push_back(is_done ? "[x] " + text : text);
            section = end;
        }
    }

    // Beside numbered or tickable steps, the bullets under another heading are notes.
    void take_lists(const std::vector<Section>& sections) {
        const auto may_have_steps = [this](const Section& one) {
            return std::ranges::any_of(one.blocks, [&](cmark_node* block) {
                return is_list(block) && (one.kind != Heading::aside || has_boxes(block));
            });
        };
        const bool has_only_asides = std::ranges::none_of(sections, may_have_steps);
        const bool has_marks = std::ranges::any_of(
            sections, [&](const Section& one) { return may_have_steps(one) && has_marked_list(one); });
        for (const auto& one : sections)
            take(one, has_only_asides || (may_have_steps(one) && (!has_marks || has_marked_list(one))));
    }

    static std::vector<cmark_node*> children_of(cmark_node* parent) {
        std::vector<cmark_node*> children;
        for (auto* child = cmark_node_first_child(parent); child != nullptr; child = cmark_node_next(child))
            children.push_back(child);
        return children;
    }

    static bool is_list(cmark_node* block) { return cmark_node_get_type(block) == CMARK_NODE_LIST; }

    bool is_text(cmark_node* block) const {
        return cmark_node_get_type(block) != CMARK_NODE_THEMATIC_BREAK && !source_of(block).starts_with("<!--");
    }

    bool has_boxes(cmark_node* list) const {
        return std::ranges::any_of(children_of(list), [this](cmark_node* item) {
            const auto text = item_of(item);
            return text.starts_with('[') && box_of(text) != TickBox::none;
        });
    }

    bool is_marked_list(cmark_node* block) const {
        return is_list(block) && (cmark_node_get_list_type(block) == CMARK_ORDERED_LIST || has_boxes(block));
    }

    // A block's own lines, each without up to `margin` blanks at its start.
    std::string source_of(cmark_node* block, std::size_t margin = 0) const {
        std::string text;
        for (int number = cmark_node_get_start_line(block);
             number <= std::min(cmark_node_get_end_line(block), static_cast<int>(lines_.size())); ++number) {
            const auto& line = lines_[number - 1];
            text += line.substr(std::min({margin, line.find_first_not_of(blanks_of_line), line.size()})) + "\n";
        }
        return std::string(trim(text));
    }

    std::string item_of(cmark_node* item) const {
        auto* first = cmark_node_first_child(item);
        if (first == nullptr) return "";
        const auto text = source_of(item, std::max(cmark_node_get_start_column(first) - 1, 0));
        return std::string(trim(std::string_view(text).substr(std::min(text.find_first_of(" \t\n"), text.size()))));
    }

    void take(const Section& section, bool has_steps) {
        const auto earlier_items = items_.size();
        for (auto* block : section.blocks) {
            const auto type = cmark_node_get_type(block);
            if (is_list(block) && has_steps) {
                take_items(block, 0);
            } else if (type == CMARK_NODE_PARAGRAPH && items_.size() > earlier_items &&
                       is_verify_line(cut(source_of(block), '\n').first)) {
                // People forget to indent it.
                items_.back() += "\n\n" + source_of(block);
            } else if (is_text(block)) {
                context_.push_back(source_of(block));
                has_prose_ = has_prose_ || type != CMARK_NODE_HEADING;
            }
        }
    }

    // A ticked item may still have open ones beneath it.
    void take_items(cmark_node* list, int depth) {
        constexpr int deepest = 8;
        for (auto* item : children_of(list)) {
            const auto text = item_of(item);
            if (depth == 0 || box_of(text) == TickBox::open) items_.push_back(text);
            if (box_of(text) != TickBox::ticked || depth == deepest) continue;
            for (auto* inner : children_of(item)) {
                if (is_list(inner)) take_items(inner, depth + 1);
            }
        }
    }

    const Strings& lines_;
    Strings items_;
    Strings context_;
    bool has_prose_ = false;
};

// Without a BOM, and without the YAML that some tools put first.
Strings lines_of_plan(std::string_view text) {
    Strings lines;
    for (text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0); !text.empty();) {
        const auto& line = lines.emplace_back(text.substr(0, text.find_first_of("\r\n")));
        text.remove_prefix(line.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    }
    if (lines.size() < 3 || lines[0] != "---" || !cut(lines[1], ' ').first.ends_with(':')) return lines;
    if (const auto end = std::find(lines.begin() + 1, lines.end(), "---"); end != lines.end())
        lines.erase(lines.begin(), end + 1);
    return lines;
}

}  // namespace

Result<StepList> parse_steps(std::string_view text, std::string_view file_name) {
    if (contains(text, '\0')) return fail("{} is UTF-16 or binary. Save it as UTF-8 text", file_name);
    const auto lines = lines_of_plan(text);
    auto list = MarkdownPlan(lines).read().value_or(one_step_a_line(lines));
    if (list.steps.empty() && list.ticked != 0) return fail("{} has no open step: every one is ticked", file_name);
    if (list.steps.empty()) return fail("{} has no steps. Write a list, or one prompt a line", file_name);
    if (list.steps.size() > most_steps) return fail("{} has more than {} steps. Split it", file_name, most_steps);
    return list;
}

}  // namespace berm
