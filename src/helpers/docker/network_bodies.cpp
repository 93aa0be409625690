#include "helpers/docker/network_bodies.hpp"

#include "base/address.hpp"
#include "base/encoding.hpp"
#include "helpers/docker/fields.hpp"
#include "helpers/docker/routes.hpp"

namespace berm::docker {
namespace {

constexpr std::size_t most_aliases = 64;

Result<Subnet> subnet_in(const Json& management) {
    for (const auto& pool : array_at(management, "/Config")) {
        const auto text = text_at(pool, "/Subnet");
        if (text.empty() || contains(text, ':')) continue;
        const auto first = parse_ipv4(cut(text, '/').first).value_or(0);
        const auto prefix = parse_unsigned(cut(text, '/').second).value_or(0);
        if (const auto top = first >> 24U; top == 0 || top == 127 || top >= 224 || prefix < 8 || prefix > 30)
            return reject(status::bad_request, "'{}' is not a subnet such as 10.5.0.0/16", text.substr(0, 100));
        return Subnet{first & ~(~0U >> prefix), static_cast<std::uint8_t>(prefix)};
    }
    return Subnet{};
}

}  // namespace

std::optional<std::uint32_t> parse_ipv4(std::string_view text) {
    const auto address = IpAddress::parse(std::string(text));
    if (!address || !address->is_v4()) return std::nullopt;
    return from_big_endian(std::string(address->bytes.begin() + 12, address->bytes.end()));
}

std::string ipv4_text(std::uint32_t address) {
    return IpAddress::from_v4(four_bytes_of(address).data()).str();
}

Result<NetworkWish> screen_network(const Json& body) {
    Fields fields(body);
    NetworkWish wish{fields.take_text("Name"), TRY(subnet_in(fields.take("IPAM"))), fields.take_labels(),
                     fields.take("Internal") == Json(true)};
    TRY(check_name(wish.name));
    if (const auto driver = fields.take_text("Driver"); !driver.empty() && driver != "bridge")
        return reject(status::forbidden, "a task's networks are bridges, and not {}", driver.substr(0, 100));
    // A bridge's options are about the host, which the network does not touch.
    fields.ignore("CheckDuplicate Attachable EnableIPv4 Options");
    fields.ignore_if("Scope", "local");
    TRY(fields.refuse_rest());
    return wish;
}

Result<EndpointWish> screen_endpoint(std::string network, const Json& settings) {
    Fields fields(settings);
    EndpointWish wish{std::move(network), fields.take_texts("Aliases"), fields.take_texts("Links")};
    if (wish.network.empty() || wish.network == "default") wish.network = default_network;
    if (wish.aliases.size() + wish.links.size() > most_aliases)
        return reject(status::forbidden, "a container can have {} aliases and links at most", most_aliases);
    if (const auto address = text_at(fields.take("IPAMConfig"), "/IPv4Address"); !address.empty()) {
        wish.address = parse_ipv4(address).value_or(0);
        if (wish.address == 0) return reject(status::bad_request, "'{}' is not an address", address.substr(0, 100));
    }
    fields.ignore("NetworkID IPAddress GwPriority MacAddress DriverOpts");
    TRY(fields.refuse_rest());
    return wish;
}

}  // namespace berm::docker
