#pragma once

// Adds up what a task's git objects will inflate to, before git inflates any of them. Sizes come from the headers, so a
// bomb is refused at once; git then holds each object to its header.

#include "protocol/quarantine_messages.hpp"

namespace berm {

class ObjectBudget {
public:
    explicit ObjectBudget(const protocol::ImportLimits& limits) : limits_(limits) {}

    // `id_size` is the length of an object id, in bytes.
    Result<> add_pack(std::string_view file, std::size_t id_size);

    [[nodiscard]] std::uint64_t objects() const { return objects_; }
    [[nodiscard]] Bytes inflated() const { return inflated_; }

private:
    Result<> charge(std::uint64_t objects, std::uint64_t bytes);
    Result<> add_packed_object(std::string_view& rest, std::size_t id_size);

    protocol::ImportLimits limits_;
    std::uint64_t objects_ = 0;
    Bytes inflated_;
};

}  // namespace berm
