// pack-toml INPUT OUTPUT: a step of the build.
#include "base/console.hpp"
#include "base/files.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

Result<> pack(const Path& input, const Path& output) {
    return place_file(output, packed_literal(TRY(parse_toml(TRY(read_file(input)), input.str()))));
}

}  // namespace
}  // namespace berm

int main(int count, char** words) {
    const auto packed = count == 3 ? berm::pack(words[1], words[2]) : berm::fail("usage: pack-toml INPUT OUTPUT");
    if (!packed) berm::say(packed.error().message);
    return packed ? 0 : 1;
}
