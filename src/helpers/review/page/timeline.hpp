#pragma once

// The review page's view of a task's log. It keeps the first and the last events of a long log. Denials and decoys each
// have room of their own, so that no flood of other events can push one out.

#include <array>
#include <deque>

#include "helpers/review/page/html.hpp"
#include "protocol/findings.hpp"

namespace berm::review::page {

class Timeline {
public:
    static constexpr std::size_t kept_at_each_end = 100;

    void add(Event event);

    [[nodiscard]] std::uint64_t denials() const { return lanes_[denial].count; }
    [[nodiscard]] std::uint64_t decoys() const { return lanes_[decoy].count; }
    [[nodiscard]] Html html(std::string_view task) const;

private:
    enum Weight : std::uint8_t { ordinary, denial, decoy };
    struct Entry {
        std::uint64_t number = 0;
        Weight weight{};
        Event event;
    };
    struct Lane {
        std::uint64_t count = 0;
        std::deque<Entry> kept;
    };

    [[nodiscard]] std::vector<const Entry*> in_order() const;
    [[nodiscard]] Html note_on_cuts(std::string_view task) const;

    std::array<Lane, 3> lanes_;
    std::uint64_t count_ = 0;
};

}  // namespace berm::review::page
