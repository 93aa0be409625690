#include "task/launch/image_network.hpp"

#include "base/address.hpp"
#include "task/launch/headless.hpp"

namespace berm {
namespace {

constexpr std::string_view presets_for_images =
    "@apt @installers @github @gitlab @npm @jsr @nodejs @playwright @pypi @conda @crates @go @maven @google-maven "
    "@rubygems @nuget @composer @hex @pub @cran";

// Only whole names count: not an address, a name without a dot, or one that a variable completes.
Strings hosts_of_urls(std::string_view text) {
    Strings hosts;
    for (text = after(text, "://"); !text.empty(); text = after(text, "://")) {
        const auto host = normal_host(text.substr(0, text.find_first_of("/:\"' \t\r\n);?")));
        if (host && contains(*host, '.') && !IpAddress::parse(*host) && !contains(hosts, *host)) hosts.push_back(*host);
    }
    return hosts;
}

}  // namespace

Options downloads_for_images(const Settings& users, std::string_view trusted_text) {
    auto hosts = hosts_of_urls(trusted_text);
    for (const auto preset : split(presets_for_images, ' ')) hosts.emplace_back(preset);
    // A refused host's advice is --allow, so that must work here too. A rule with a method is no download.
    for (const auto& word : users.allow) {
        if (!word.starts_with('@') && !contains(word, ' ')) hosts.push_back(word);
    }
    return downloads_only(users, std::move(hosts));
}

}  // namespace berm
