#include "images/registry.hpp"

#include <netdb.h>
#include "base/address.hpp"
#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/loop.hpp"
#include "base/process.hpp"
#include "base/tree.hpp"
#include "boundary/helper/inspect.hpp"
#include "images/skopeo_sandbox.hpp"
#include "images/tools.hpp"

namespace berm::images {

namespace {

Result<> refuse_private_network(const std::string& host) {
    addrinfo* found = nullptr;
    // Where only a proxy can look it up, the proxy decides.
    if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return {};
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(found, freeaddrinfo);
    for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
        const auto address = IpAddress::parse(text.data());
        if (!address || !may_serve_strangers_image(*address)) return fail("{} is on a private network", host);
    }
    return {};
}

}  // namespace

bool may_serve_strangers_image(const IpAddress& address) {
    return address.is_public() || address.is_loopback();
}

Result<> download(const ImageName& name, Logins logins, const Path& layout, Bytes most) {
    const auto skopeo = find_tool("skopeo");
    if (!skopeo) return fail("fetching from a registry needs `skopeo`. Install that package");
    if (contains(layout.str(), ':'))
        return fail("skopeo cannot write to a folder with ':' in its name. Set BERM_DATA_DIR");
    const auto host = TRY(name.server()).host;
    const auto address = IpAddress::parse(host);
    if (logins == Logins::none) TRY(refuse_private_network(host));
    Strings access;
    // As Docker does, since such a registry seldom has a certificate.
    if (host == "localhost" || (address && address->is_loopback())) access.emplace_back("tls-verify=false");
    if (logins == Logins::none) access.emplace_back("no-creds");

    const auto scratch = TRY(ScratchFolder::make_in(layout.parent()));
    const auto draft = scratch.path() / "layout";
    const auto sandbox = TRY(sandbox_for_skopeo(*skopeo, name.registry, logins, scratch.path()));

    // The copy is of the very manifest that was looked at, where a list gave its digest.
    auto exact = name;
    const auto read = [&](const Blob& blob) -> Result<std::string> {
        if (!blob.digests.empty()) exact.digest = blob.digests.front();
        Strings command{skopeo->str(), "--command-timeout=60s", "inspect", "--raw"};
        for (const auto& option : access) command.push_back("--" + option);
        command.push_back("docker://" + exact.str());
        auto text = TRY(output_of(command, {}, &sandbox));
        // This command of skopeo's checks nothing.
        if (!exact.digest.empty() && exact.digest != "sha256:" + TRY(sha256_of(TRY(input_of(text)))))
            return fail("the registry's answer does not have the digest {}", exact.digest);
        return text;
    };
    std::uint64_t total = 0;
    for (const auto& layer : TRY(inspect_manifest({TRY(read({}))}, read)).layers)
        total += std::min(layer.size, most.count + 1);
    if (total > most.count) return Failure(Error{"", too_large});

    Strings command{skopeo->str(), "copy", "--quiet", "--remove-signatures"};
    // The policy says which signatures are needed, and skopeo refuses to run without one.
    if (!exists("/etc/containers/policy.json") &&
        !exists(Path(environment_variable("HOME")) / ".config/containers/policy.json"))
        command.emplace_back("--insecure-policy");
    for (const auto& option : access) command.push_back("--src-" + option);
    append(command, {"docker://" + exact.str(), fmt::format("oci:{}:image", draft)});
    Progress progress("fetching " + name.str());
    constexpr auto patience = std::chrono::minutes(2);
    auto last_growth = std::pair{Clock::now(), Bytes{}};
    TRY(output_of(
        command,
        [&]() -> Result<> {
            const auto fetched = size_of(draft);
            if (fetched.count >= last_growth.second.count + mebibytes(1).count) last_growth = {Clock::now(), fetched};
            if (Clock::now() > last_growth.first + patience)
                return fail("the registry has sent less than 1M in {}", describe(patience));
            progress.show(fetched.count, total);
            return fetched > most ? Failure(Error{"", too_large}) : Result<>{};
        },
        &sandbox));
    return move_tree(draft, layout);
}

}  // namespace berm::images
