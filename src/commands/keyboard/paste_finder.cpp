#include "commands/keyboard/paste_finder.hpp"

#include <utility>

#include "commands/keyboard/pasted_paths.hpp"

namespace berm::cli {
namespace {

constexpr std::string_view paste_start = "\033[200~";
constexpr std::string_view paste_end = "\033[201~";
constexpr std::size_t longest_paths = 16384;

// How many bytes at the end of `keys` could be the beginning of `mark`.
std::size_t cut_mark_in(std::string_view keys, std::string_view mark) {
    auto length = mark.size() - 1;
    while (length > 0 && !keys.ends_with(mark.substr(0, length))) --length;
    return length;
}

}  // namespace

std::string as_paste(std::string_view text) {
    return std::string(paste_start).append(text).append(paste_end);
}

std::optional<std::string> PasteFinder::next(std::string& passed) {
    const auto pass_on = [&](std::size_t count) {
        passed.append(held_, 0, count);
        held_.erase(0, count);
    };
    while (!held_.empty()) {
        if (in_other_paste_) {
            const auto seen = tail_ + held_;
            const auto end = seen.find(paste_end);
            in_other_paste_ = end == std::string::npos;
            pass_on(in_other_paste_ ? held_.size() : end + paste_end.size() - tail_.size());
            tail_ = in_other_paste_ ? seen.substr(seen.size() - cut_mark_in(seen, paste_end)) : "";
            continue;
        }
        const auto start = held_.find(paste_start);
        if (start == std::string::npos) {
            // Esc and Alt-[ are keys, and must not wait.
            const auto cut_mark = cut_mark_in(held_, paste_start);
            pass_on(held_.size() - (cut_mark > 2 ? cut_mark : 0));
            break;
        }
        pass_on(start);
        const auto end = held_.find(paste_end);
        const auto stop = end != std::string::npos ? end : held_.size() - cut_mark_in(held_, paste_end);
        auto text = held_.substr(paste_start.size(), stop - paste_start.size());
        if (text.size() > longest_paths || !may_begin_paths(text)) {
            in_other_paste_ = true;
        } else if (end == std::string::npos) {
            break;
        } else {
            held_.erase(0, end + paste_end.size());
            return text;
        }
    }
    return std::nullopt;
}

std::string PasteFinder::release() {
    in_other_paste_ = held_.starts_with(paste_start);
    if (in_other_paste_) tail_ = held_.substr(held_.size() - cut_mark_in(held_, paste_end));
    return std::exchange(held_, {});
}

}  // namespace berm::cli
