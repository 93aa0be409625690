#include "helpers/quarantine/object_budget.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include "base/encoding.hpp"

namespace berm {
namespace {

constexpr std::size_t head_size = 64;
constexpr unsigned offset_delta = 6;
constexpr unsigned reference_delta = 7;

Failure malformed() {
    return fail("a git object is malformed");
}

struct Inflated {
    std::string head;
    bool ended = false;
};

// Takes a zlib stream off `input`, and keeps only the head of what it holds. It stops once past `most` bytes.
Result<Inflated> inflate_up_to(std::string_view& input, std::uint64_t most) {
    z_stream stream{};
    if (inflateInit(&stream) != Z_OK) return fail("out of memory");
    Inflated result;
    std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled by inflate
    int status = Z_OK;
    while (status == Z_OK && stream.total_out <= most) {
        const auto offered = static_cast<uInt>(std::min<std::size_t>(input.size(), 1U << 30U));
        stream.next_in = reinterpret_cast<const Bytef*>(input.data());
        stream.avail_in = offered;
        stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
        stream.avail_out = buffer.size();
        status = inflate(&stream, Z_NO_FLUSH);
        input.remove_prefix(offered - stream.avail_in);
        result.head.append(buffer.data(), std::min(buffer.size() - stream.avail_out, head_size - result.head.size()));
    }
    result.ended = status == Z_STREAM_END && stream.total_out <= most;
    inflateEnd(&stream);
    if (status != Z_OK && status != Z_STREAM_END) return malformed();
    return result;
}

Result<unsigned> take_byte(std::string_view& input) {
    if (input.empty()) return malformed();
    const auto byte = static_cast<unsigned char>(input.front());
    input.remove_prefix(1);
    return byte;
}

// Seven bits a byte, least significant first.
Result<std::uint64_t> take_number(std::string_view& input) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        const auto byte = TRY(take_byte(input));
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if ((byte & 0x80U) == 0) return value;
    }
    return malformed();
}

}  // namespace

Result<> ObjectBudget::charge(std::uint64_t objects, std::uint64_t bytes) {
    if (bytes > limits_.one_object.count)
        return fail("an object of {} is over the limit of {}", Bytes{bytes}, limits_.one_object);
    objects_ += objects;
    inflated_.count += bytes;
    if (objects_ > limits_.objects) return fail("they have more than {} objects", limits_.objects);
    if (inflated_ > limits_.inflated_objects) return fail("they inflate to more than {}", limits_.inflated_objects);
    return {};
}

Result<> ObjectBudget::add_packed_object(std::string_view& rest, std::size_t id_size) {
    const auto first = TRY(take_byte(rest));
    const auto type = (first >> 4U) & 7U;
    const auto size = (first & 0xfU) | ((first & 0x80U) != 0 ? TRY(take_number(rest)) << 4U : 0);
    if (type == offset_delta) TRY(take_number(rest));
    if (type == reference_delta) rest.remove_prefix(std::min(id_size, rest.size()));
    TRY(charge(0, size));
    const auto inflated = TRY(inflate_up_to(rest, size));
    if (!inflated.ended) return malformed();
    if (type != offset_delta && type != reference_delta) return {};
    // A delta starts with the size of its base, then that of its result.
    std::string_view delta = inflated.head;
    TRY(take_number(delta));
    return charge(0, TRY(take_number(delta)));
}

Result<> ObjectBudget::add_pack(std::string_view file, std::size_t id_size) {
    if (file.size() < 12 || !file.starts_with("PACK")) return malformed();
    std::uint64_t count = from_big_endian(file.substr(8, 4));
    file.remove_prefix(12);
    TRY(charge(count, 0));
    while (count-- > 0) TRY(add_packed_object(file, id_size));
    return file.size() == id_size ? Result<>{} : malformed();
}

}  // namespace berm
