// OpenSSL must take the authority that berm encodes by itself.

#include "task/supervisor/authority.hpp"

#include <gtest/gtest.h>
#include <openssl/x509v3.h>

namespace berm {
namespace {

using CertificateHandle = std::unique_ptr<X509, decltype(&X509_free)>;

CertificateHandle certificate_of(const Authority& authority) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(authority.certificate.data());
    return {d2i_X509(nullptr, &bytes, std::ssize(authority.certificate)), X509_free};
}

// One number in 256 starts with a zero byte, and half start with a set bit, so this many meet both.
TEST(Authority, SignsItselfWithItsOwnNewKey) {
    std::string earlier;
    for (int round = 0; round < 400; ++round) {
        const auto authority = make_authority(time_now());
        const auto certificate = certificate_of(authority);
        const auto* bytes = reinterpret_cast<const unsigned char*>(authority.key.data());
        const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
            d2i_PrivateKey(EVP_PKEY_EC, nullptr, &bytes, std::ssize(authority.key)), EVP_PKEY_free);
        ASSERT_TRUE(certificate && key);
        ASSERT_EQ(X509_self_signed(certificate.get(), 1), 1);
        ASSERT_EQ(X509_check_private_key(certificate.get(), key.get()), 1);
        ASSERT_NE(std::exchange(earlier, authority.key), authority.key);
    }
}

TEST(Authority, SignsForServersAndForNoOtherAuthority) {
    const auto certificate = certificate_of(make_authority(time_now()));
    EXPECT_EQ(X509_check_ca(certificate.get()), 1);
    EXPECT_EQ(X509_get_pathlen(certificate.get()), 0);
    EXPECT_EQ(X509_get_key_usage(certificate.get()), KU_KEY_CERT_SIGN | KU_CRL_SIGN);
    EXPECT_NE(X509_get0_subject_key_id(certificate.get()), nullptr);
}

TEST(Authority, HoldsFromYesterdayForAYearAlsoWhereTheFormOfATimeChanges) {
    constexpr std::time_t day = 86400;
    constexpr std::time_t june_2049 = 2'506'118'400;
    const auto certificate = certificate_of(make_authority(Timestamp(std::chrono::seconds(june_2049))));
    EXPECT_EQ(ASN1_TIME_cmp_time_t(X509_get0_notBefore(certificate.get()), june_2049 - day), 0);
    EXPECT_EQ(ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate.get()), june_2049 + (365 * day)), 0);
}

}  // namespace
}  // namespace berm
