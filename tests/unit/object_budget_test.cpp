#include "helpers/quarantine/object_budget.hpp"

#include <zlib.h>

#include "helpers/quarantine/tree_sizes.hpp"
#include "property.hpp"

namespace berm::testing {
namespace {

constexpr std::size_t id_size = 20;

std::string deflated(const std::string& bytes) {
    auto size = compressBound(bytes.size());
    std::string out(size, '\0');
    compress(reinterpret_cast<Bytef*>(out.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return out.substr(0, size);
}

std::string number(std::uint64_t value) {
    std::string bytes;
    for (; value > 0x7f; value >>= 7U) bytes += static_cast<char>(0x80U | (value & 0x7fU));
    return bytes + static_cast<char>(value);
}

std::string header(unsigned type, std::uint64_t size) {
    return static_cast<char>(0x80U | (type << 4U) | (size & 0xfU)) + number(size >> 4U);
}

std::string blob(const std::string& content) {
    return header(3, content.size()) + deflated(content);
}

std::string pack(const Strings& objects) {
    return std::string("PACK\0\0\0\2\0\0\0", 11) + static_cast<char>(objects.size()) + join(objects, "") +
           std::string(id_size, 'x');
}

TEST(ObjectBudget, AddsUpAPack) {
    for_all([](const Strings& contents) {
        Strings objects;
        for (const auto& content : contents) objects.push_back(blob(content));
        ObjectBudget budget({});
        RC_ASSERT(budget.add_pack(pack(objects), id_size).has_value());
        RC_ASSERT(budget.objects() == contents.size());
        RC_ASSERT(budget.inflated().count == join(contents, "").size());
    });
}

TEST(ObjectBudget, RefusesAPackThatIsCutShort) {
    for_all([](const std::string& content) {
        const auto whole = pack({blob(content), blob("second")});
        RC_ASSERT(
            !ObjectBudget({}).add_pack(whole.substr(0, *rc::gen::inRange<std::size_t>(0, whole.size())), id_size));
    });
}

TEST(ObjectBudget, StaysWithinItsLimitsOnDamagedInput) {
    for_all([](const std::string& content, char byte) {
        auto bytes = pack({blob(content)});
        bytes[*rc::gen::inRange<std::size_t>(0, bytes.size())] = byte;
        ObjectBudget budget({.inflated_objects = {50}});
        RC_ASSERT(!budget.add_pack(bytes, id_size) || budget.inflated().count <= 50U);
    });
}

TEST(ObjectBudget, RefusesBombsByTheirHeaders) {
    const std::string refusal = "an object of 1T is over the limit of 1G";
    const auto delta = number(1) + number(1ULL << 40U);
    const auto bomb = header(7, delta.size()) + std::string(id_size, 'b') + deflated(delta);
    EXPECT_EQ(error_of(ObjectBudget({}).add_pack(pack({bomb}), id_size)), refusal);
    EXPECT_EQ(error_of(ObjectBudget({.objects = 1}).add_pack(pack({blob("a"), blob("b")}), id_size)),
              "they have more than 1 objects");
}

TEST(TreeSizes, CountPathsWithoutListingThem) {
    for_all([] {
        const auto depth = *rc::gen::inRange(1, 10);
        const auto width = *rc::gen::inRange(1, 10);
        TreeSizes sizes(1);
        std::uint64_t expected = 0;
        for (int level = 1; level <= depth; ++level) {
            const auto entry = std::string(level == 1 ? "100644 f" : "40000 d") + '\0' + static_cast<char>(level - 1);
            RC_ASSERT(sizes.add(fmt::format("{:02x}", level), join(Strings(width, entry), "")).has_value());
            expected = width * (1 + expected);
        }
        RC_ASSERT(sizes.paths_in(fmt::format("{:02x}", depth)) == expected);
    });
    EXPECT_EQ(error_of(TreeSizes(id_size).add("00", "40000 cut short")), "a tree is malformed");
}

TEST(ObjectBudget, RefusesAnObjectThatIsLargerThanItsHeader) {
    const auto liar = header(3, 10) + deflated(std::string(1U << 20U, '\0'));
    EXPECT_EQ(error_of(ObjectBudget({}).add_pack(pack({liar}), id_size)), "a git object is malformed");
}

}  // namespace
}  // namespace berm::testing
