#pragma once

// What berm itself writes to the user's terminal: messages, output and a progress bar.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace berm {

// One line of berm's own on standard error. Control characters are spelled out, so no text can add a line.
void say(std::string_view text);
// Writes to standard output. A closed pipe ends the program quietly.
void print(std::string_view text);
bool wants_colour(int descriptor);

// A bar on standard error. It appears only on a terminal, and only once the work has taken a second.
class Progress {
public:
    explicit Progress(std::string label) : label_(std::move(label)) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void show(std::uint64_t done, std::uint64_t total);

private:
    std::string label_;
    std::chrono::steady_clock::time_point next_draw_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    bool drawn_ = false;
};

}  // namespace berm
