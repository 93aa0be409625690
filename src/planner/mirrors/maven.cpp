// The mirrors, repositories and servers of Maven's settings.xml.
#include <boost/property_tree/xml_parser.hpp>

#include <sstream>

#include "planner/mirrors/readers.hpp"

namespace berm::mirrors {
namespace {

using Xml = boost::property_tree::ptree;

std::vector<Xml> elements_of(const Xml& parent, const char* path) {
    std::vector<Xml> elements;
    if (const auto list = parent.get_child_optional(path)) {
        for (const auto& [name, element] : *list) elements.push_back(element);
    }
    return elements;
}

// A copy with just these children, since any other may hold a secret.
Xml only_children(const Xml& element, std::initializer_list<const char*> names) {
    Xml copy;
    for (const char* name : names) {
        if (const auto child = element.get_child_optional(name)) copy.add_child(name, *child);
    }
    return copy;
}

class MavenSettings {
public:
    MavenSettings(const Xml& given, Path file) : given_(given), file_(std::move(file)) {}

    Mirrors read() {
        auto shown = only_children(given_, {"activeProfiles"});
        for (const auto& mirror : elements_of(given_, "mirrors")) {
            if (mirror.get("blocked", "") != "true") copy_repository(mirror, shown, "mirrors.mirror");
        }
        for (const auto& profile : elements_of(given_, "profiles")) {
            auto copy = only_children(profile, {"id", "activation"});
            for (const auto& one : elements_of(profile, "repositories"))
                copy_repository(one, copy, "repositories.repository");
            for (const auto& one : elements_of(profile, "pluginRepositories"))
                copy_repository(one, copy, "pluginRepositories.pluginRepository");
            shown.add_child("profiles.profile", copy);
        }
        if (found_.urls.empty()) return {};
        Xml document;
        document.add_child("settings", shown);
        std::ostringstream text;
        write_xml(text, document);
        found_.home_files.push_back({".m2/settings.xml", text.str()});
        return found_;
    }

private:
    void copy_repository(const Xml& repository, Xml& parent, const char* path) {
        const auto url = url_filled_in(repository.get("url", ""));
        if (!url) return;
        found_.urls.push_back(*url);
        auto copy = only_children(repository, {"id", "mirrorOf", "releases", "snapshots"});
        copy.put("url", url->str());
        parent.add_child(path, copy);
        for (const auto& server : elements_of(given_, "servers")) {
            if (server.get("id", "") == repository.get("id", "")) add_server(server, *url);
        }
        add_login_of_url(found_, *url);
    }

    void add_server(const Xml& server, const Url& url) {
        const auto password = filled_in(server.get("password", ""));
        // Only Maven can read a password that it has encrypted.
        if (!password.empty() && !(password.starts_with('{') && password.ends_with('}')))
            add_login(found_, url, {filled_in(server.get("username", "")), password}, file_.str());
        for (const auto& header : elements_of(server, "configuration.httpHeaders"))
            add_token(found_, url, header.get("name", ""), filled_in(header.get("value", "")), file_.str());
    }

    Xml given_;
    Path file_;
    Mirrors found_;
};

}  // namespace

Result<Mirrors> of_maven(const Path& home) {
    namespace xml = boost::property_tree::xml_parser;
    const auto file = home / ".m2/settings.xml";
    std::istringstream text(TRY(text_of_file(file)));
    Xml document;
    try {
        read_xml(text, document, xml::no_comments | xml::trim_whitespace);
    } catch (const xml::xml_parser_error& error) {
        return fail("{}:{}: it is not valid XML ({}), and berm reads your mirrors from it", file, error.line(),
                    error.message());
    }
    const Xml nothing;
    return MavenSettings(document.get_child("settings", nothing), file).read();
}

}  // namespace berm::mirrors
