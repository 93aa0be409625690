#include "helpers/build/lent_files.hpp"

#include <unistd.h>

#include <cstdio>
#include <ranges>

#include "base/files.hpp"

namespace berm::build {
namespace {

// Of Debian, Alpine, Fedora, Arch and SUSE.
constexpr std::array bundles_in_images{"/etc/ssl/certs/ca-certificates.crt",
                                       "/etc/ssl/cert.pem",
                                       "/etc/pki/tls/certs/ca-bundle.crt",
                                       "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                       "/etc/ca-certificates/extracted/tls-ca-bundle.pem",
                                       "/etc/ssl/ca-bundle.pem"};
// Where the tools that write those bundles anew put a link or a copy for each certificate.
constexpr std::array folders_of_certificates{"/etc/ssl/certs", "/etc/pki/ca-trust/extracted/pem/directory-hash"};

// A step may have put anything at the path.
std::string text_of_bundle(const Path& path) {
    constexpr off_t largest = 16 << 20;
    const auto status = status_of(real_path(path).value_or("")).value_or(FileStatus{});
    return S_ISREG(status.st_mode) && status.st_size <= largest ? contents_of(path) : "";
}

}  // namespace

std::string gateways_authority() {
    // The gateway's certificate follows the user's own. A step needs no other, since the gateway opens all its TLS.
    const auto all = contents_of("/etc/berm/extra-ca.pem");
    return all.substr(std::min(all.rfind("-----BEGIN"), all.size()));
}

void LentFiles::lend(const Path& file, std::string_view content) {
    std::vector<Path> missing;
    for (auto place = file; !exists(place); place = place.parent()) missing.insert(missing.begin(), place);
    if (missing.empty()) return;
    append(made_, missing);
    best_effort(place_file(file, content));
}

LentFiles::LentFiles(std::string authority) : authority_(std::move(authority)) {
    // apt would notice that it cannot become another user, and on a terminal dpkg fills the log with percentages.
    if (is_folder("/etc/apt"))
        lend("/etc/apt/apt.conf.d/99berm-build", "APT::Sandbox::User \"root\";\nDpkg::Use-Pty \"0\";\n");
    if (authority_.empty()) return;
    lend(is_folder("/etc/pki/ca-trust") ? "/etc/pki/ca-trust/source/anchors/berm-gateway.crt"
                                        : "/usr/local/share/ca-certificates/berm-gateway.crt",
         authority_);
    for (const char* bundle : bundles_in_images) {
        const auto text = text_of_bundle(bundle);
        if (!text.empty() && !mentions(text, authority_)) best_effort(write_file(bundle, authority_ + text));
    }
}

LentFiles::~LentFiles() {
    std::vector<Path> copies;
    for (const Path folder : folders_of_certificates) {
        for (const auto& name : authority_.empty() ? Strings{} : names_in(folder)) {
            if (text_of_bundle(folder / name) == authority_) copies.push_back(folder / name);
        }
    }
    for (const auto& copy : copies) unlink(copy.c_str());
    for (const char* bundle : bundles_in_images) {
        auto text = authority_.empty() ? "" : text_of_bundle(bundle);
        if (const auto at = text.find(authority_); !text.empty() && at != std::string::npos)
            best_effort(write_file(bundle, text.erase(at, authority_.size())));
    }
    // ca-certificates may have made the folder its own by now.
    const bool keeps_folders = exists("/usr/sbin/update-ca-certificates");
    for (const auto& place : made_ | std::views::reverse)
        best_effort(keeps_folders ? unlink(place.c_str()) : std::remove(place.c_str()));
}

}  // namespace berm::build
