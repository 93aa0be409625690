#pragma once

// The outcome of one check of `berm doctor`.

#include <cstdint>
#include <string>
#include <vector>

namespace berm {

struct Diagnosis {
    enum class Status : std::uint8_t { ok, warning, failed };
    std::string name;
    Status status = Status::ok;
    std::string detail;
};
using Diagnoses = std::vector<Diagnosis>;

}  // namespace berm
