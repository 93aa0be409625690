#include "review/page/stylesheet.hpp"

// The newer interface would link and start all of OpenSSL.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "base/encoding.hpp"

namespace berm::review::page {

Html stylesheet() {
    return Html::verbatim(
#include "review/page/page.css.inc"
    );
}

std::string stylesheet_hash() {
    const auto style = stylesheet();
    SHA256_CTX state;
    SHA256_Init(&state);
    SHA256_Update(&state, style.str().data(), style.str().size());
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state);
    return to_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace berm::review::page
