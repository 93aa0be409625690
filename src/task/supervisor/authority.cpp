#include "task/supervisor/authority.hpp"

#include <nettle/bignum.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecdsa.h>
#include <sys/random.h>

#include <cstdlib>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berm {
namespace {

using namespace std::string_view_literals;

// Writes DER, the encoding of certificates and keys.
namespace der {

enum Tag : std::uint8_t {
    boolean = 0x01,
    integer = 0x02,
    bits = 0x03,
    octets = 0x04,
    object_name = 0x06,
    text = 0x0c,
    short_time = 0x17,
    long_time = 0x18,
    sequence = 0x30,
    set = 0x31,
    field_0 = 0xa0,
    field_3 = 0xa3,
};

std::string without_leading_zeros(std::string_view bytes) {
    return std::string(bytes.substr(std::min(bytes.find_first_not_of('\0'), bytes.size() - 1)));
}

std::string element(Tag tag, std::string_view content) {
    auto length = without_leading_zeros(four_bytes_of(content.size()));
    if (content.size() >= 0x80) length.insert(0, 1, static_cast<char>(0x80U | length.size()));
    return (static_cast<char>(tag) + length).append(content);
}

// A first bit that is set would make the number negative.
std::string positive(std::string_view big_endian) {
    const auto bytes = without_leading_zeros(big_endian);
    return element(integer, static_cast<std::uint8_t>(bytes.front()) < 0x80 ? bytes : '\0' + bytes);
}

// RFC 5280 wants two digits for a year before 2050, and four from then on.
std::string time(Timestamp moment) {
    auto digits = rfc3339(moment).substr(0, "2000-01-01T00:00:00"sv.size());
    std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
    return digits < "2050" ? element(short_time, digits.substr(2) + "Z") : element(long_time, digits + "Z");
}

}  // namespace der

constexpr auto common_name = "\x55\x04\x03"sv;
constexpr auto key_identifier = "\x55\x1d\x0e"sv;
constexpr auto key_usage = "\x55\x1d\x0f"sv;
constexpr auto basic_constraints = "\x55\x1d\x13"sv;
constexpr auto elliptic_key = "\x2a\x86\x48\xce\x3d\x02\x01"sv;
constexpr auto curve_p256 = "\x2a\x86\x48\xce\x3d\x03\x01\x07"sv;
constexpr auto ecdsa_with_sha256 = "\x2a\x86\x48\xce\x3d\x04\x03\x02"sv;

void fill_at_random(void* /*unused*/, std::size_t size, std::uint8_t* bytes) {
    if (getentropy(bytes, size) != 0) std::abort();
}

std::string bytes_of(const mpz_t number) {
    std::string bytes(32, '\0');
    nettle_mpz_get_str_256(bytes.size(), reinterpret_cast<std::uint8_t*>(bytes.data()), number);
    return bytes;
}

class KeyPair {
public:
    KeyPair() {
        ecc_point_init(&point_, nettle_get_secp_256r1());
        ecc_scalar_init(&secret_, nettle_get_secp_256r1());
        dsa_signature_init(&numbers_);
        ecdsa_generate_keypair(&point_, &secret_, nullptr, fill_at_random);
    }
    KeyPair(const KeyPair&) = delete;
    KeyPair(KeyPair&&) = delete;
    KeyPair& operator=(const KeyPair&) = delete;
    KeyPair& operator=(KeyPair&&) = delete;
    ~KeyPair() {
        dsa_signature_clear(&numbers_);
        ecc_scalar_clear(&secret_);
        ecc_point_clear(&point_);
    }

    std::string public_key() {
        ecc_point_get(&point_, numbers_.r, numbers_.s);
        return '\x04' + bytes_of(numbers_.r) + bytes_of(numbers_.s);
    }

    std::string private_key() {
        ecc_scalar_get(&secret_, numbers_.r);
        return bytes_of(numbers_.r);
    }

    std::string signature_of(std::string_view message) {
        const auto digest = Sha256().add(message).finish();
        ecdsa_sign(&secret_, nullptr, fill_at_random, digest.size(),
                   reinterpret_cast<const std::uint8_t*>(digest.data()), &numbers_);
        return der::element(der::sequence, der::positive(bytes_of(numbers_.r)) + der::positive(bytes_of(numbers_.s)));
    }

private:
    ecc_point point_{};
    ecc_scalar secret_{};
    dsa_signature numbers_{};  // room for any two numbers
};

// The authority may sign certificates for servers, and none for another authority.
std::string extensions_for(const std::string& public_key) {
    using namespace der;
    const auto yes = element(boolean, "\xff");
    const auto extension = [](std::string_view name, const std::string& is_critical, const std::string& value) {
        return element(sequence, element(object_name, name) + is_critical + element(octets, value));
    };
    constexpr auto signs_certificates_and_revocations = "\x01\x06"sv;
    return element(sequence, extension(basic_constraints, yes, element(sequence, yes + positive("\0"sv))) +
                                 extension(key_usage, yes, element(bits, signs_certificates_and_revocations)) +
                                 extension(key_identifier, "", element(octets, sha1_of({public_key}))));
}

}  // namespace

Authority make_authority(Timestamp now) {
    using namespace der;
    constexpr std::chrono::hours day{24};
    KeyPair key;
    const auto public_key = key.public_key();
    const auto curve = element(object_name, curve_p256);
    const auto algorithm = element(sequence, element(object_name, ecdsa_with_sha256));
    const auto title = element(text, "berm task authority " + random_hex(4));
    const auto name = element(sequence, element(set, element(sequence, element(object_name, common_name) + title)));
    const auto validity = element(sequence, der::time(now - day) + der::time(now + (365 * day)));
    const auto subject_key = element(
        sequence, element(sequence, element(object_name, elliptic_key) + curve) + element(bits, '\0' + public_key));
    const auto version_3 = element(field_0, positive("\2"));
    const auto body = element(sequence, version_3 + positive(random_hex(8)) + algorithm + name + validity + name +
                                            subject_key + element(field_3, extensions_for(public_key)));
    return {element(sequence, body + algorithm + element(bits, '\0' + key.signature_of(body))),
            element(sequence, positive("\1") + element(octets, key.private_key()) + element(field_0, curve))};
}

}  // namespace berm
