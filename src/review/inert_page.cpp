#include "review/inert_page.hpp"

#include "base/text.hpp"
#include "protocol/findings.hpp"

namespace berm::review {
namespace {

constexpr std::string_view end_of_policy = R"('; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">)";
constexpr std::string_view base64_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
constexpr std::string_view page_elements =
    "a b bdi blockquote body code dd del details div dl dt em figcaption figure footer h1 h2 head header html i ins li "
    "main mark nav ol p pre rect section small span strong style summary svg table td th time title tr ul";
constexpr std::string_view page_attributes = "class id tabindex role viewBox preserveAspectRatio x y width height";

// Takes what is between "<" and the next ">".
bool is_inert_tag(std::string_view tag) {
    static const auto elements = split(page_elements, ' ');
    static const auto attributes = split(page_attributes, ' ');
    if (tag.starts_with('/')) return contains(elements, tag.substr(1));
    auto [element, rest] = cut(tag, ' ');
    if (!contains(elements, element) || contains(rest, '<')) return false;
    while (!rest.empty() && rest != "open") {
        const auto [name, quoted] = cut(rest, '=');
        const auto end = quoted.find('"', 1);
        if (!quoted.starts_with('"') || end == std::string_view::npos) return false;
        if (name == "href" ? quoted[1] != '#' : !contains(attributes, name)) return false;
        rest = quoted.substr(end + 1);
        if (rest.starts_with(' ')) rest.remove_prefix(1);
    }
    return true;
}

}  // namespace

// Every "<" is judged as a tag, even in a style or a title, so it does not matter how a browser reads those.
bool is_inert_page(std::string_view page) {
    if (!page.starts_with(start_of_page)) return false;
    page.remove_prefix(std::min(page.find_first_not_of(base64_letters, start_of_page.size()), page.size()));
    if (!page.starts_with(end_of_policy)) return false;
    for (auto at = page.find('<', end_of_policy.size()); at != std::string_view::npos; at = page.find('<', at)) {
        const auto end = page.find('>', at);
        if (end == std::string_view::npos || !is_inert_tag(page.substr(at + 1, end - at - 1))) return false;
        at = end;
    }
    return true;
}

}  // namespace berm::review
