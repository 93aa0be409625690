#pragma once

// Options as they were written, by name. A task's record keeps them so, and code reads a setting from Settings.

#include <map>
#include <optional>

#include "base/text.hpp"

namespace berm {

// What follows an option. A path, a glob that starts with "./", an image and a command are read from the folder in
// which they were typed.
enum class Takes : std::uint8_t { nothing, value, path, glob, image, command };

struct OptionSpec {
    const char* name;  // without the dashes
    Takes takes;
    const char* placeholder;
    const char* help;
};

class Options {
public:
    using Values = std::map<std::string, Strings, std::less<>>;

    Options() = default;
    explicit Options(Values values) : values_(std::move(values)) {}

    [[nodiscard]] bool has(const OptionSpec& option) const { return values_.contains(option.name); }
    [[nodiscard]] Strings all(const OptionSpec& option) const {
        return has(option) ? values_.at(option.name) : Strings{};
    }
    // Where an option that takes one value is given again, the last counts.
    [[nodiscard]] std::optional<std::string> last(const OptionSpec& option) const {
        const auto given = all(option);
        return given.empty() ? std::nullopt : std::optional(given.back());
    }
    Options& add(const OptionSpec& option, const Strings& values) {
        if (!values.empty()) append(values_[option.name], values);
        return *this;
    }
    Options& remove(const OptionSpec& option) {
        values_.erase(option.name);
        return *this;
    }
    [[nodiscard]] Options followed_by(const Options& later) const {
        auto both = *this;
        for (const auto& [name, values] : later.values_) append(both.values_[name], values);
        return both;
    }
    [[nodiscard]] const Values& values() const { return values_; }

private:
    Values values_;
};

}  // namespace berm
