#include "helpers/guest/containers/links.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <linux/rtnetlink.h>
#include <linux/veth.h>

#include <cstring>

namespace berm::guest {
namespace {

template <class Value>
std::string bytes_in(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string attribute(std::uint16_t type, const std::string& content) {
    auto bytes = bytes_in(rtattr{static_cast<std::uint16_t>(RTA_LENGTH(content.size())), type}) + content;
    bytes.resize(RTA_ALIGN(bytes.size()));
    return bytes;
}

std::string link_named(const std::string& name, unsigned flags = IFF_UP) {
    return bytes_in(ifinfomsg{.ifi_flags = flags, .ifi_change = flags}) + attribute(IFLA_IFNAME, name + '\0');
}

Result<> ask_kernel(std::uint16_t type, std::uint16_t flags, const std::string& body, const std::string& link) {
    const auto kernel = TRY(own(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "open a socket"));
    const nlmsghdr header{.nlmsg_len = static_cast<std::uint32_t>(NLMSG_LENGTH(body.size())),
                          .nlmsg_type = type,
                          .nlmsg_flags = static_cast<std::uint16_t>(NLM_F_REQUEST | NLM_F_ACK | flags)};
    TRY(write_all(kernel.get(), bytes_in(header) + body));
    const auto answer = TRY(read_some(kernel.get()));
    int error = -EPROTO;
    if (answer.size() >= NLMSG_LENGTH(sizeof error)) std::memcpy(&error, &answer[NLMSG_HDRLEN], sizeof error);
    errno = -error;
    return check(error, "set up the network device", link);
}

}  // namespace

Result<> add_link(const protocol::AddLink& wish) {
    const auto peer = link_named(wish.outer, 0) + attribute(IFLA_NET_NS_PID, bytes_in(pid_t{1}));
    const auto kind = attribute(IFLA_INFO_KIND, "veth") + attribute(IFLA_INFO_DATA, attribute(VETH_INFO_PEER, peer));
    TRY(ask_kernel(RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, link_named(wish.inner) + attribute(IFLA_LINKINFO, kind),
                   wish.inner));
    const ifaddrmsg where{
        .ifa_family = AF_INET, .ifa_prefixlen = wish.prefix, .ifa_index = if_nametoindex(wish.inner.c_str())};
    return ask_kernel(RTM_NEWADDR, NLM_F_CREATE, bytes_in(where) + attribute(IFA_LOCAL, bytes_in(htonl(wish.address))),
                      wish.inner);
}

Result<> join_bridge(const protocol::JoinBridge& wish) {
    if (if_nametoindex(wish.bridge.c_str()) == 0) {
        TRY(ask_kernel(RTM_NEWLINK, NLM_F_CREATE,
                       link_named(wish.bridge) + attribute(IFLA_LINKINFO, attribute(IFLA_INFO_KIND, "bridge")),
                       wish.bridge));
    }
    const auto bridge = attribute(IFLA_MASTER, bytes_in(if_nametoindex(wish.bridge.c_str())));
    return ask_kernel(RTM_SETLINK, 0, link_named(wish.link) + bridge, wish.link);
}

Result<> remove_link(const std::string& name) {
    return ask_kernel(RTM_DELLINK, 0, link_named(name, 0), name);
}

}  // namespace berm::guest
