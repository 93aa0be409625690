#include "images/registry.hpp"

#include "base/console.hpp"
#include "base/files.hpp"
#include "images/manifest.hpp"
#include "images/tools.hpp"
#include "rules/address.hpp"

namespace berm::images {

Result<> download(const ImageName& name, Logins logins, const Path& layout, Bytes most) {
    const auto skopeo = find_tool("skopeo");
    if (!skopeo) return fail("fetching from a registry needs `skopeo`. Install that package");
    if (contains(layout.str(), ':'))
        return fail("skopeo cannot write to a folder with ':' in its name. Set BERM_DATA_DIR");
    const auto host = TRY(name.server()).host;
    const auto address = IpAddress::parse(host);
    Strings access;
    // As Docker does, since such a registry seldom has a certificate.
    if (host == "localhost" || (address && address->is_loopback())) access.emplace_back("tls-verify=false");
    if (logins == Logins::none) access.emplace_back("no-creds");

    // The copy is of the very manifest that was looked at, where a list gave its digest.
    auto exact = name;
    const auto read = [&](const Blob& blob) {
        if (!blob.digests.empty()) exact.digest = blob.digests.front();
        Strings command{skopeo->str(), "--command-timeout=60s", "inspect", "--raw"};
        for (const auto& option : access) command.push_back("--" + option);
        command.push_back("docker://" + exact.str());
        return output_of(command);
    };
    std::uint64_t total = 0;
    for (const auto& layer : TRY(find_manifest(TRY(read({})), "", read)).layers)
        total += std::min(layer.size, most.count + 1);
    if (total > most.count) return Failure(Error{"", too_large});

    Strings command{skopeo->str(), "copy", "--quiet", "--remove-signatures"};
    // The policy says which signatures are needed, and skopeo refuses to run without one.
    if (!exists("/etc/containers/policy.json") &&
        !exists(Path(environment_variable("HOME")) / ".config/containers/policy.json"))
        command.emplace_back("--insecure-policy");
    for (const auto& option : access) command.push_back("--src-" + option);
    append(command, {"docker://" + exact.str(), fmt::format("oci:{}:image", layout)});
    Progress progress("fetching " + name.str());
    TRY(output_of(command, [&]() -> Result<> {
        const auto fetched = size_of(layout);
        progress.show(fetched.count, total);
        return fetched > most ? Failure(Error{"", too_large}) : Result<>{};
    }));
    return {};
}

}  // namespace berm::images
