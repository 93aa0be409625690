#include "helpers/inspect/step_list.hpp"

#include <cmark.h>

#include <memory>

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

enum class TickBox : std::uint8_t { none, open, ticked };

TickBox box_of(std::string_view item) {
    if (item.size() > 3 && !trim(item.substr(3, 1)).empty()) return TickBox::none;
    if (item.starts_with("[ ]")) return TickBox::open;
    return item.starts_with("[x]") || item.starts_with("[X]") ? TickBox::ticked : TickBox::none;
}

bool is_fence(std::string_view line) {
    return trim(line).starts_with("```") || trim(line).starts_with("~~~");
}

// The command of a line such as "Verify: `make test`", which may be an item of its own, with the word in bold.
std::string_view command_to_verify_in(std::string_view line) {
    auto label = lower_case(without_marker(trim(cut(line, '`').first)));
    std::erase_if(label, [](char letter) { return letter == '*' || letter == '_' || letter == ' '; });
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
    const auto prompt = trim(item.substr(box == TickBox::none ? 0 : 3));
    if (box == TickBox::ticked || prompt.empty()) return;
    Strings commands;
    bool is_code = false;
    for (const auto line : split(prompt, '\n')) {
        is_code = is_code != is_fence(line);
        if (const auto command = command_to_verify_in(line); !is_code && !command.empty())
            commands.emplace_back(command);
    }
    list.steps.push_back(
        {std::string(prompt), commands.size() > 1 ? "(" + join(commands, ") && (") + ")" : join(commands, "")});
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

    // Nothing where the text has no list.
    std::optional<StepList> read() {
        const auto text = join(lines_, "\n");
        const std::unique_ptr<cmark_node, void (*)(cmark_node*)> document(
            cmark_parse_document(text.data(), text.size(), CMARK_OPT_DEFAULT), cmark_node_free);
        std::vector<std::vector<cmark_node*>> sections(1);
        bool has_list = false;
        bool has_marked_list = false;
        for (auto* block : children_of(document.get())) {
            if (cmark_node_get_type(block) == CMARK_NODE_HEADING) sections.emplace_back();
            sections.back().push_back(block);
            has_list = has_list || is_list(block);
            has_marked_list = has_marked_list || is_marked_list(block);
        }
        if (!has_list) return std::nullopt;
        for (const auto& section : sections) {
            // Beside numbered or tickable steps, the bullets under another heading are notes.
            take(section, !has_marked_list || std::ranges::any_of(section, [this](cmark_node* block) {
                     return is_marked_list(block);
                 }));
        }
        list_.context = has_prose_ ? join(context_, "\n\n") : "";
        return list_;
    }

private:
    static std::vector<cmark_node*> children_of(cmark_node* parent) {
        std::vector<cmark_node*> children;
        for (auto* child = cmark_node_first_child(parent); child != nullptr; child = cmark_node_next(child))
            children.push_back(child);
        return children;
    }

    static bool is_list(cmark_node* block) { return cmark_node_get_type(block) == CMARK_NODE_LIST; }

    bool is_marked_list(cmark_node* block) const {
        const auto has_box = [this](cmark_node* item) { return box_of(item_of(item)) != TickBox::none; };
        return is_list(block) && (cmark_node_get_list_type(block) == CMARK_ORDERED_LIST ||
                                  std::ranges::any_of(children_of(block), has_box));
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

    void take(const std::vector<cmark_node*>& section, bool has_steps) {
        for (auto* block : section) {
            const auto type = cmark_node_get_type(block);
            if (is_list(block) && has_steps) {
                take_items(block, 0);
            } else if (type != CMARK_NODE_THEMATIC_BREAK && !source_of(block).starts_with("<!--")) {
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
            if (depth == 0 || box_of(text) == TickBox::open) add_step(list_, text);
            if (box_of(text) != TickBox::ticked || depth == deepest) continue;
            for (auto* inner : children_of(item)) {
                if (is_list(inner)) take_items(inner, depth + 1);
            }
        }
    }

    const Strings& lines_;
    StepList list_;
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
