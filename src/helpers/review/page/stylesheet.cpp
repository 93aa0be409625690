#include "helpers/review/page/stylesheet.hpp"

#include <array>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berm::review::page {

Html stylesheet() {
    return Html::verbatim(
#include "helpers/review/page/page.css.inc"
    );
}

std::string stylesheet_hash() {
    return to_base64(Sha256().add(stylesheet().str()).finish());
}

}  // namespace berm::review::page
