#pragma once

#include "base/fd.hpp"
#include "base/tree.hpp"

namespace berm::fuzz {

// A socket whose other end has said this, and no more. That end stays open, so that writing raises no signal.
struct Peer {
    explicit Peer(std::string_view said);

    Fd near;
    Fd far;

    // What has been written to the near end so far.
    [[nodiscard]] std::string heard() const;
};

// An empty folder for a parser to write in, and a neighbour that it must leave alone.
class TestFolder {
public:
    TestFolder();

    [[nodiscard]] const Path& inside() const { return inside_; }
    // The text for a link. One that could lead anywhere leads to the neighbour, so that a real fault harms nothing.
    [[nodiscard]] std::string tamed_link(std::string_view text) const;
    void require_no_escape() const;

private:
    ScratchFolder scratch_;
    Path inside_ = scratch_.path() / "inside";
    Path neighbour_ = scratch_.path() / "neighbour";
};

}  // namespace berm::fuzz
