#include "planner/certificates.hpp"

#include <fcntl.h>

#include <set>

#include "base/authorities.hpp"
#include "base/encoding.hpp"
#include "base/home_path.hpp"
#include "base/process.hpp"
#include "planner/default_variables.hpp"
#include "planner/mirrors.hpp"
#include "planner/trust_stores.hpp"

namespace berm {
namespace {

// Each of these replaces the system's store for some tool. Node's variable only adds to Node's store.
constexpr std::array bundle_variables{"SSL_CERT_FILE",
                                      "CURL_CA_BUNDLE",
                                      "REQUESTS_CA_BUNDLE",
                                      "PIP_CERT",
                                      "GIT_SSL_CAINFO",
                                      "CARGO_HTTP_CAINFO",
                                      "AWS_CA_BUNDLE",
                                      "CONDA_SSL_VERIFY",
                                      "DENO_CERT",
                                      "NIX_SSL_CERT_FILE",
                                      "HEX_CACERTS_PATH",
                                      "HTTPLIB2_CA_CERTS",
                                      "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"};
constexpr const char* node_variable = "NODE_EXTRA_CA_CERTS";
constexpr const char* own_java_store = "/etc/berm/java-cacerts";
constexpr std::array system_java_stores{"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts",
                                        "/etc/pki/ca-trust/extracted/java/cacerts",
                                        "/var/lib/ca-certificates/java-cacerts"};
// Beneath a JDK, Java 8's JDK, and a conda environment.
constexpr std::array stores_in_jdk{"lib/security/cacerts", "jre/lib/security/cacerts", "lib/jvm/lib/security/cacerts"};
// Folders that hold one JDK for each name in them.
constexpr std::array system_jdk_folders{"/usr/lib/jvm",
                                        "/usr/lib64/jvm",
                                        "/usr/java",
                                        "/usr/local",
                                        "/opt",
                                        "/opt/java",
                                        "/usr/local/sdkman/candidates/java"};
// The same beneath a toolchain: SDKMAN's candidates, mise or asdf, conda, and pixi's environments.
constexpr std::array jdk_folders_in_toolchain{"java", "installs/java", "envs"};

constexpr std::string_view pem_begin = "-----BEGIN CERTIFICATE-----";
constexpr std::string_view pem_end = "-----END CERTIFICATE-----";

// The base64 of each certificate.
std::vector<std::string_view> certificates_in(std::string_view pem) {
    std::vector<std::string_view> bodies;
    for (auto begin = pem.find(pem_begin); begin != std::string_view::npos; begin = pem.find(pem_begin)) {
        pem.remove_prefix(begin + pem_begin.size());
        const auto end = pem.find("-----");
        if (end != std::string_view::npos && pem.substr(end).starts_with(pem_end))
            bodies.push_back(trim(pem.substr(0, end)));
    }
    return bodies;
}

// Where Java's stores may be, in a system that lies at `top` and has `jdks` besides the usual ones.
std::vector<Path> places_of_java_stores(const Path& top, std::vector<Path> jdks, std::vector<Path> folders = {}) {
    folders.insert(folders.end(), system_jdk_folders.begin(), system_jdk_folders.end());
    for (const auto& folder : folders) {
        for (const auto& name : names_in(top / folder.relative_to("/"))) jdks.push_back(folder / name);
    }
    std::vector<Path> places(system_java_stores.begin(), system_java_stores.end());
    for (const auto& jdk : jdks) {
        if (!jdk.is_absolute()) continue;
        const auto top_of_jdk = jdk.normal();
        for (const char* store : stores_in_jdk) places.push_back(top_of_jdk / store);
    }
    return places;
}

std::set<Path> java_stores_of_host(const Plan& plan) {
    std::vector<Path> jdks{environment_variable("JAVA_HOME")};
    if (const auto java = find_program("java", environment_variable("PATH")))
        jdks.push_back(real_path(*java).value_or("/").parent().parent());
    std::vector<Path> folders;
    for (const auto& share : plan.shares) {
        jdks.push_back(share.source);
        for (const char* folder : jdk_folders_in_toolchain) folders.push_back(share.source / folder);
        if (share.source.name() == "envs") folders.push_back(share.source);
    }
    std::set<Path> stores;
    for (const auto& place : places_of_java_stores("/", jdks, folders)) {
        if (const auto store = exists(place) ? real_path(place).value_or("") : Path(); !store.empty())
            stores.insert(store);
    }
    return stores;
}

// A link on the way is never followed, since a file put there would cover the link. Its target is among the places too.
std::set<Path> java_stores_of(const Image& image) {
    std::vector<Path> jdks;
    for (const auto& entry : image.config.environment) {
        if (const auto [name, value] = cut(entry, '='); name == "JAVA_HOME") jdks.emplace_back(value);
    }
    std::set<Path> stores;
    for (const auto& layer : image.layers) {
        const auto top = open_file(layer, O_PATH).value_or(Fd());
        for (const auto& place : places_of_java_stores(layer, jdks)) {
            const auto folder = open_beneath(top, place.parent().relative_to("/"), O_PATH);
            if (folder && status_of(*folder, place.name())) stores.insert(place);
        }
    }
    return stores;
}

// As a replacement for an empty file, a store is copied once, in however many places it is shown.
void add_own_store(Plan& plan, const Path& path, const SharedText& store) {
    plan.system_files.push_back({path, plan.image ? *store : ""});
    if (!plan.image) plan.replaced_files.push_back({path, store});
}

// JAVA_TOOL_OPTIONS would reach every Java, but each then prints a line that breaks scripts which read its version.
void replace_java_stores(Plan& plan, const SharedText& store) {
    add_own_store(plan, own_java_store, store);
    if (!plan.image) {
        for (const auto& place : java_stores_of_host(plan)) plan.replaced_files.push_back({place, store});
    } else if (plan.image->is_remote()) {
        set_unless_given(plan, "JAVA_TOOL_OPTIONS", fmt::format("-Djavax.net.ssl.trustStore={}", own_java_store));
    } else {
        for (const auto& place : java_stores_of(*plan.image)) plan.system_files.push_back({place, *store});
    }
}

}  // namespace

std::string host_extra_certificates(const Plan& plan) {
    std::set<std::string> files{environment_variable(node_variable)};
    for (const auto& preset : plan.gateway.rules.rules.empty() ? Strings{} : Strings{"npm", "pypi", "crates"}) {
        const auto mirrors = find_mirrors(preset, plan.home).value_or(Mirrors{});
        for (const auto& file : mirrors.certificate_files) files.insert(expand_home(file, plan.home).str());
    }
    for (const char* variable : bundle_variables) files.insert(environment_variable(variable));
    const auto folders = environment_variable("SSL_CERT_DIR");
    for (const Path folder : split(folders, ':')) {
        if (real_path(folder).value_or("") == hashed_authorities()) continue;
        for (const auto& name : names_in(folder)) {
            if (name.ends_with(".0")) files.insert((folder / name).str());
        }
    }
    std::string pem;
    for (const auto& file : files) {
        if (file.empty() || real_path(file).value_or("") == system_bundle()) continue;
        const auto text = contents_of(file);
        for (const auto body : certificates_in(text)) pem += fmt::format("{}\n{}\n{}\n", pem_begin, body, pem_end);
    }
    return pem;
}

std::string as_pem(std::string_view certificate) {
    constexpr std::size_t bytes_in_line = 48;
    auto pem = fmt::format("{}\n", pem_begin);
    for (std::size_t at = 0; at < certificate.size(); at += bytes_in_line)
        pem += to_base64(certificate.substr(at, bytes_in_line)) + "\n";
    return pem.append(pem_end) + "\n";
}

void add_trusted_certificates(Plan& plan, const std::string& certificates) {
    if (certificates.empty()) return;
    const auto system = system_bundle();
    const auto mapped = MappedFile::open(system.value_or(""));
    const auto bundle_of_system = mapped ? mapped->bytes() : std::string_view();
    auto text = room_for_store(bundle_of_system.size() + 1 + certificates.size());
    text.append(bundle_of_system).append(system ? "\n" : "").append(certificates);
    const auto bundle = shared(std::move(text));
    add_own_store(plan, "/etc/berm/ca-bundle.pem", bundle);
    plan.system_files.push_back({"/etc/berm/extra-ca.pem", certificates});
    set_unless_given(plan, node_variable, "/etc/berm/extra-ca.pem");
    for (const char* variable : bundle_variables) set_unless_given(plan, variable, "/etc/berm/ca-bundle.pem");
    // Stores that no variable reaches are replaced where they lie. A task with no rules starts sooner without that.
    if (plan.gateway.rules.rules.empty()) return;
    replace_java_stores(plan, shared(java_store_of(certificates_in(*bundle))));
    if (system) plan.replaced_files.push_back({*system, bundle});
    plan.home_files.push_back({Path(nss_folder) / "cert9.db", nss_store_of(certificates_in(certificates)), 0600});
    // The key4.db of a setup layer would hold the signatures of setup's authority.
    plan.home_files.push_back({Path(nss_folder) / "key4.db", "", 0600});
}

}  // namespace berm
