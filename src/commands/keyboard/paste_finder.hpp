#pragma once

// Picks the bracketed pastes that may be paths out of what a terminal sends. All else passes at once and unchanged.

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace berm::cli {

// A terminal sends a paste at once, though a slow line may cut it anywhere.
constexpr std::chrono::milliseconds rest_of_paste{500};

// The text between a terminal's two marks.
std::string as_paste(std::string_view text);

class PasteFinder {
public:
    void feed(std::string_view keys) { held_ += keys; }
    // Appends the keys up to the next such paste to `passed`, and returns that paste's text.
    std::optional<std::string> next(std::string& passed);

    // After `next` has found nothing: whether the start of a paste waits for its rest.
    [[nodiscard]] bool is_holding() const { return !held_.empty(); }
    // Gives up waiting, and returns what was held.
    std::string release();

private:
    std::string held_;
    bool in_other_paste_ = false;  // a start mark inside it is only text
    std::string tail_;             // of what was passed of that paste, since its end mark may be cut in two
};

}  // namespace berm::cli
