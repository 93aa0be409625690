#include "boundary/escape_filter.hpp"

#include <array>

#include "base/text.hpp"

namespace berm {
namespace {

constexpr char escape = '\033';
constexpr std::size_t longest_sequence = 4096;
constexpr std::string_view replacement = "\xef\xbf\xbd";

// Titles, colours, links and prompt marks.
constexpr std::array allowed_commands{"0", "1", "2", "4", "8", "10", "11", "12", "104", "110", "111", "112", "133"};
// Cursor keys, reverse video, the other screen, the mouse, focus, pasting and held updates; wrapping and the cursor.
constexpr std::array modes_off_by_default{"1",    "5",    "6",    "9",    "47",   "1000", "1002", "1003", "1004",
                                          "1005", "1006", "1015", "1016", "1047", "1049", "2004", "2026", "2031"};
constexpr std::array modes_on_by_default{"7", "25"};

bool in_range(char byte, unsigned low, unsigned high) {
    const auto value = static_cast<unsigned char>(byte);
    return value >= low && value <= high;
}

bool is_allowed_string(std::string_view body) {
    if (inert(body) != body) return false;
    // Questions about the terminal's own abilities.
    if (body.starts_with("P+q") || body.starts_with("P$q")) return true;
    return body.starts_with(']') &&
           (contains(allowed_commands, cut(body.substr(1), ';').first) || body.starts_with("]9;4;"));
}

bool is_allowed_control(std::string_view body) {
    const auto first = parse_unsigned(body.substr(0, body.find_first_not_of("0123456789"))).value_or(0);
    // Of the window operations, only size reports and the title stack pass. A title report types the task's text back.
    if (body.ends_with('t')) return contains(std::array{14U, 16U, 18U, 22U, 23U}, first);
    // Refuses the printer, and checksums of the screen, which would read the user's earlier output back.
    return !body.ends_with('i') && !body.ends_with("*y");
}

}  // namespace

std::string EscapeFilter::pass(std::string_view bytes) {
    std::string out;
    out.reserve(bytes.size());
    for (const char byte : bytes) take(byte, out);
    return out;
}

void EscapeFilter::take(char byte, std::string& out) {
    if (byte == '\x05') return;  // ENQ asks the terminal to type a message
    if (state_ == State::text) return take_text(byte, out);
    if (byte == '\x18' || byte == '\x1a') return finish(false, out);  // CAN and SUB cancel a sequence
    if (state_ == State::string || state_ == State::string_escape) return take_string(byte, out);
    if (byte == escape || in_range(byte, 0x80, 0xff)) {
        finish(false, out);
        return take_text(byte, out);
    }
    // Terminals obey a control character in the middle of a sequence, and go on.
    if (!in_range(byte, 0x20, 0x7e)) return out.push_back(byte);
    state_ == State::escape ? take_escape(byte, out) : take_control(byte, out);
}

void EscapeFilter::take_text(char byte, std::string& out) {
    if (!held_.empty() && !in_range(byte, 0x80, 0xbf)) {
        out += replacement;
        held_.clear();
    }
    if (byte == escape) {
        state_ = State::escape;
        return hold(byte);
    }
    if (in_range(byte, 0, 0x7f)) return out.push_back(byte);
    held_ += byte;
    if (utf8_length(held_) != 0) {
        const bool is_c1_control = held_[0] == '\xc2' && in_range(held_[1], 0x80, 0x9f);
        finish(!is_c1_control, out);
    } else if (held_.size() == 4 || !in_range(held_[0], 0xc2, 0xf4)) {
        out += replacement;
        held_.clear();
    }
}

void EscapeFilter::take_escape(char byte, std::string& out) {
    hold(byte);
    if (held_.size() == 2 && byte == '[') {
        state_ = State::control;
    } else if (held_.size() == 2 && contains(std::string_view("]PX^_k"), byte)) {
        state_ = State::string;
    } else if (!in_range(byte, 0x20, 0x2f)) {
        if (held_ == "\033=" || held_ == "\033>") note("keypad", byte == '=', "\033>");
        if (held_[1] == '(') note("character set", byte != 'B', "\033(B");
        // Leaving UTF-8 would make controls of the bytes within characters.
        finish(held_[1] != '%', out);
    }
}

void EscapeFilter::take_control(char byte, std::string& out) {
    hold(byte);
    if (!in_range(byte, 0x40, 0x7e)) return;
    if (!spoiled_) note_control();
    finish(is_allowed_control(std::string_view(held_).substr(2)), out);
}

void EscapeFilter::take_string(char byte, std::string& out) {
    if (state_ == State::string_escape && byte != '\\') {
        finish(false, out);
        take_text(escape, out);
        return take(byte, out);
    }
    if (state_ == State::string_escape || byte == '\a') {
        const bool allowed = is_allowed_string(std::string_view(held_).substr(1)) && (byte != '\a' || held_[1] == ']');
        held_ += byte == '\a' ? "\a" : "\033\\";
        return finish(allowed, out);
    }
    if (byte == escape) {
        state_ = State::string_escape;
    } else {
        hold(byte);
    }
}

void EscapeFilter::hold(char byte) {
    spoiled_ = spoiled_ || held_.size() >= longest_sequence;
    if (!spoiled_) held_ += byte;
}

void EscapeFilter::finish(bool allowed, std::string& out) {
    if (allowed && !spoiled_) out += held_;
    held_.clear();
    spoiled_ = false;
    state_ = State::text;
}

void EscapeFilter::note(const std::string& mode, bool changed, std::string undo) {
    if (changed) {
        undo_[mode] = std::move(undo);
    } else {
        undo_.erase(mode);
    }
}

void EscapeFilter::note_control() {
    const char action = held_.back();
    const auto parameters = std::string_view(held_).substr(2, held_.size() - 3);
    if (parameters.starts_with('?') && (action == 'h' || action == 'l')) {
        for (const auto listed : split(parameters.substr(1), ';')) {
            const auto mode = std::to_string(parse_unsigned(listed).value_or(0));
            if (contains(modes_off_by_default, mode)) note(mode, action == 'h', "\033[?" + mode + "l");
            if (contains(modes_on_by_default, mode)) note(mode, action == 'l', "\033[?" + mode + "h");
        }
    } else if (action == 'u' && (parameters.starts_with('>') || parameters.starts_with('<'))) {
        keyboard_levels_ = std::clamp(keyboard_levels_ + (parameters[0] == '>' ? 1 : -1), 0, 64);
        note("keyboard", keyboard_levels_ > 0, "\033[<" + std::to_string(keyboard_levels_) + "u");
    } else if (action == 'm' && parameters.starts_with(">4")) {
        note("modified keys", parameters != ">4" && parameters != ">4;0" && parameters != ">4;", "\033[>4m");
    } else if (action == 'm') {
        note("style", !parameters.empty() && parameters != "0", "\033[0m");
    } else if (action == 'r') {
        note("margins", !parameters.empty(), "\0337\033[r\0338");
    }
}

EscapeFilter::Screen EscapeFilter::screen() const {
    if (undo_.contains("1049") || undo_.contains("1047") || undo_.contains("47")) return Screen::alternate;
    return undo_.size() > undo_.count("style") ? Screen::drawn : Screen::plain;
}

std::string EscapeFilter::restoration() const {
    std::string sequences;
    for (const auto& [mode, undo] : undo_) sequences += undo;
    return sequences;
}

}  // namespace berm
