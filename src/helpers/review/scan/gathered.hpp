#pragma once

// What one thread of a scan has found. Of each kind and severity it keeps the findings nearest the top and counts the
// rest, so that memory and output are bounded, and do not depend on how the files were shared out.

#include <map>

#include "review/finding.hpp"

namespace berm::review::scan {

// A file that a hook's command names.
struct Call {
    Path caller;
    std::string kind;
    auto operator<=>(const Call&) const = default;
};

class Gathered {
public:
    static constexpr std::size_t most_of_a_sort = 50;

    void add(Finding finding);
    void add_binary() { ++binaries_; }
    void add_call(const Path& script, const Call& call);
    void take(Gathered other);

    [[nodiscard]] const std::map<Path, Call>& calls() const { return calls_; }
    [[nodiscard]] Findings findings() const;

private:
    struct Sort {
        Findings kept;  // in order
        std::uint64_t dropped = 0;
    };
    std::map<std::pair<Severity, std::string>, Sort> sorts_;
    std::map<Path, Call> calls_;
    std::uint64_t binaries_ = 0;
};

}  // namespace berm::review::scan
