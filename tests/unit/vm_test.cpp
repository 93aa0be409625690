#include <elf.h>

#include "base/json.hpp"
#include "property.hpp"
#include "tiers/vm/kernel_formats.hpp"
#include "tiers/vm/layout.hpp"
#include "tiers/vm/monitors.hpp"

namespace berm::testing {
namespace {

using namespace vm;
using namespace std::string_literals;

std::string image_with(std::uint32_t offset, std::uint32_t size, const std::string& body) {
    std::string image(1024, 0);
    image[0x1f1] = 1;
    image.replace(0x202, 4, "HdrS");
    image.replace(0x248, 4, reinterpret_cast<const char*>(&offset), 4);
    image.replace(0x24c, 4, reinterpret_cast<const char*>(&size), 4);
    return image + body;
}

// Its one section has its own name.
std::string module_with(const std::string& section_name, bool is_loaded = true) {
    const Elf64_Ehdr header{.e_ident = {0x7f, 'E', 'L', 'F'}, .e_shoff = sizeof header, .e_shnum = 1};
    const Elf64_Shdr section{
        .sh_name = is_loaded ? 1U : 0U, .sh_flags = is_loaded ? 2U : 0U, .sh_offset = sizeof header + sizeof section};
    return std::string(reinterpret_cast<const char*>(&header), sizeof header) +
           std::string(reinterpret_cast<const char*>(&section), sizeof section) + '\0' + section_name + '\0';
}

TEST(KernelImages, GiveTheirPayloadWithoutItsSize) {
    EXPECT_EQ(payload_of_kernel(image_with(2, 9, "..\3757zXZsize..")), "\3757zXZ");
    EXPECT_EQ(payload_of_kernel(image_with(0, 6, "\x1f\x8bsize")), "\x1f\x8bsize");
    EXPECT_EQ(version_of_kernel("\177ELF Linux version 6.1.0-9-amd64 (gcc)"), "6.1.0-9-amd64");
    EXPECT_EQ(version_of_kernel("Linux version 6./../../etc "), std::nullopt);
}

TEST(KernelImages, NeverPointOutsideThemselves) {
    for_all([] {
        const auto number = [] {
            return *rc::gen::oneOf(rc::gen::arbitrary<std::uint32_t>(), rc::gen::inRange(0U, 40U));
        };
        const auto offset = number();
        const auto whole = image_with(offset, number(), *rc::gen::arbitrary<std::string>());
        const auto image =
            std::string_view(whole).substr(0, *rc::gen::element(whole.size(), whole.size() / 2, std::size_t{0x24f}));
        if (const auto payload = payload_of_kernel(image))
            RC_ASSERT(1024 + std::size_t{offset} + payload->size() <= image.size());
    });
}

TEST(KernelModules, NameWhatTheyNeedAndKeepTheirLayoutWhenLightened) {
    EXPECT_EQ(modules_needed_by("\0depends=virtio-ring,jbd2\0name=x"s), (Strings{"virtio_ring", "jbd2"}));
    const auto module = module_with(".BTF");
    EXPECT_EQ(lightened_module(module_with(".bss") + "~Module signature appended~\n"), module_with(".bss"));
    EXPECT_EQ(lightened_module(module), module_with(".BTF", false));
    for_all([&] {
        auto damaged = module;
        for (int hits = 0; hits < 3; ++hits)
            damaged[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, module.size()))] =
                *rc::gen::arbitrary<char>();
        RC_ASSERT(lightened_module(damaged).size() == module.size());
        for (const auto& name : modules_needed_by(*text_from({"depends=", ",", "a-b", "\0"s})))
            RC_ASSERT(!contains(name, '-') && !contains(name, '\0'));
    });
}

TEST(Initramfs, MembersStateTheirSizesAndAreAligned) {
    for_all([] {
        const auto name = *text_from({"a", "/"});
        const auto content = *rc::gen::arbitrary<std::string>();
        const auto member = cpio_member(name, 0100644, content);
        RC_ASSERT(member.size() % 4 == 0U);
        RC_ASSERT(std::stoul(member.substr(54, 8), nullptr, 16) == content.size());
        RC_ASSERT(member.substr((110 + name.size() + 4) / 4 * 4, content.size()) == content);
    });
}

TEST(AptSources, LoseTheirLogins) {
    EXPECT_EQ(without_logins("deb https://me:p@ss/w@a.test/x stable # to@b\nURIs: http://b.test"),
              "deb https://a.test/x stable # to@b\nURIs: http://b.test");
    for_all([] {
        const auto around = *text_from({"://", "@", " ", "a", "\n"});
        RC_ASSERT(without_logins(around + " x://secret@host " + around).find("secret") == std::string::npos);
    });
}

TEST(Monitors, AreGivenOneWritableDiskItsLimitAndNoNetwork) {
    const Hardware hardware{40, mebibytes(512), Bytes{1000}, false, {"/vm/image0"}};
    const auto firecracker = parse_json(call_for(Monitor::firecracker, hardware).configuration).value_or(Json());
    EXPECT_EQ(number_at(firecracker, "/drives/0/rate_limiter/bandwidth/size"), 1000);
    EXPECT_EQ(firecracker.at_pointer("/drives/1/is_read_only"), true);
    EXPECT_EQ(number_at(firecracker, "/machine-config/vcpu_count"), 32);
    const auto cloud = call_for(Monitor::cloud_hypervisor, hardware).arguments;
    EXPECT_TRUE(contains(cloud, "path=/vm/disk,image_type=raw,bw_size=1000,bw_refill_time=1000"));
    EXPECT_TRUE(contains(cloud, "path=/vm/image0,image_type=raw,readonly=on"));
    for (const auto& facts : monitors) {
        const auto call = call_for(facts.monitor, hardware);
        const auto said = join(call.arguments, " ") + call.configuration;
        EXPECT_EQ(said.find("net"), std::string::npos) << facts.name;
        EXPECT_EQ(said.find("tcg"), std::string::npos) << facts.name;
        EXPECT_EQ(call.socket, facts.is_qemu() ? "" : "/run/vsock_1024");
    }
}

}  // namespace
}  // namespace berm::testing
