#include "helpers/docker/task_images.hpp"

#include <fnmatch.h>

#include "base/encoding.hpp"
#include "boundary/network_policy.hpp"
#include "helpers/docker/fields.hpp"
#include "helpers/docker/filters.hpp"
#include "helpers/docker/routes.hpp"
#include "helpers/docker/views.hpp"

namespace berm::docker {
namespace {

constexpr std::size_t most_images = 256;
constexpr std::size_t most_names = 64;
constexpr std::size_t most_layers = 256;

std::string name_in_full(const std::string& name) {
    const auto parsed = ImageName::parse(name);
    return parsed ? parsed->str() : "";
}

// As Docker prints it.
std::string short_name(const std::string& in_full) {
    for (const std::string_view start : {"docker.io/library/", "docker.io/"}) {
        if (in_full.starts_with(start)) return in_full.substr(start.size());
    }
    return in_full;
}

boost::json::array words_in(const Json& value) {
    return value.is_string() ? boost::json::array(1, value) : array_at(value, "");
}

bool is_referenced(const Filters& filters, const Strings& names) {
    const auto& patterns = filters.values_of("reference");
    return patterns.empty() || std::ranges::any_of(patterns, [&](const std::string& pattern) {
               return std::ranges::any_of(names, [&](const std::string& in_full) {
                   const auto name = short_name(in_full);
                   return fnmatch(pattern.c_str(), name.c_str(), FNM_PATHNAME) == 0 ||
                          fnmatch(pattern.c_str(), name.substr(0, name.rfind(':')).c_str(), FNM_PATHNAME) == 0;
               });
           });
}

}  // namespace

Json Image::completed(const Json& request) const {
    if (!has_own_settings) return request;
    auto body = object_at(request, "");
    auto settings = object_at(facts, "/Config");
    for (const char* field : {"User", "WorkingDir", "StopSignal"}) {
        if (is_blank(body[field])) body[field] = settings[field];
    }
    for (const char* field : {"Labels", "Volumes", "Healthcheck"}) {
        auto merged = object_at(settings[field], "");
        for (const auto& entry : object_at(body[field], "")) {
            if (!is_blank(entry.value()) || !merged.contains(entry.key())) merged[entry.key()] = entry.value();
        }
        body[field] = std::move(merged);
    }
    for (const auto& bind : array_at(request, "/HostConfig/Binds"))
        body["Volumes"].as_object().erase(cut(cut(text_at(bind, ""), ':').second, ':').first);
    for (const auto& mount : array_at(request, "/HostConfig/Mounts"))
        body["Volumes"].as_object().erase(text_at(mount, "/Target"));
    auto variables = array_at(body["Env"], "");
    for (const auto& entry : array_at(settings["Env"], "")) {
        const auto start = fmt::format("{}=", cut(text_at(entry, ""), '=').first);
        if (std::ranges::none_of(variables, [&](const Json& given) { return text_at(given, "").starts_with(start); }))
            variables.push_back(entry);
    }
    body["Env"] = std::move(variables);
    // A request's own entry point drops the image's command. An empty word drops the entry point.
    const auto asked = words_in(body["Entrypoint"]);
    auto words = body["Entrypoint"].is_null() ? words_in(settings["Entrypoint"]) : asked;
    if (is_blank(words)) words.clear();
    auto command = words_in(body["Cmd"]);
    if (command.empty() && asked.empty()) command = words_in(settings["Cmd"]);
    // The engine's image has an entry point of berm's, which only another one displaces.
    if (words.empty() && !command.empty()) {
        words.push_back(command.front());
        command.erase(command.begin());
    }
    body["Entrypoint"] = words.empty() ? boost::json::array(1, "") : words;
    body["Cmd"] = std::move(command);
    return body;
}

Json Image::for_screen() const {
    return boost::json::object{{"Id", engines_id}, {"Config", object_at(facts, "/Config")}};
}

Image TaskImages::Own::named() const {
    auto copy = image;
    auto& tags = copy.facts.as_object()["RepoTags"].emplace_array();
    for (const auto& name : names) tags.emplace_back(short_name(name));
    return copy;
}

std::vector<TaskImages::Own>::iterator TaskImages::find_own(const std::string& reference) {
    const auto name = name_in_full(reference);
    const auto start = reference.starts_with("sha256:") ? reference : "sha256:" + reference;
    const auto found = std::ranges::find_if(own_, [&](const Own& one) { return contains(one.names, name); });
    if (found != own_.end() || start.size() < std::string_view("sha256:").size() + 10) return found;
    return std::ranges::find_if(own_, [&](const Own& one) { return one.image.id().starts_with(start); });
}

Result<Image> TaskImages::find(const std::string& reference) {
    TRY(check_image(reference));
    Lock lock(mutex_);
    if (const auto own = find_own(reference); own != own_.end()) return own->named();
    lock.unlock();
    const auto facts = TRY(engine_.ask({"GET", fmt::format("/images/{}/json", reference)}));
    if (object_at(facts, "/Config/Labels").contains(owner_label))
        return reject(status::not_found, "No such image: {}", reference);
    return Image{view_of_image(facts), text_at(facts, "/Id")};
}

Result<boost::json::array> TaskImages::list(const std::string& filters_text) {
    const auto filters = TRY(Filters::parse(filters_text, "reference label dangling"));
    const auto listed = TRY(engine_.ask({"GET", "/images/json"}));
    boost::json::array views;
    const auto add_view = [&](boost::json::object view, const Strings& names) {
        auto& tags = view["RepoTags"].emplace_array();
        for (const auto& name : names) tags.emplace_back(short_name(name));
        if (is_referenced(filters, names) && filters.takes_labels(object_at(view["Labels"], "")) &&
            filters.takes("dangling", names.empty() ? Strings{"true", "1"} : Strings{"false", "0"}))
            views.push_back(view_of_image(view));
    };
    const Lock lock(mutex_);
    Strings own_names;
    for (const auto& [image, names] : own_) {
        add_view({{"Id", image.id()},
                  {"Created", number_at(image.facts, "/CreatedSeconds")},
                  {"Size", number_at(image.facts, "/Size")},
                  {"Labels", object_at(image.facts, "/Config/Labels")}},
                 names);
        append(own_names, names);
    }
    for (const auto& image : array_at(listed, "")) {
        Strings names;
        for (const auto& tag : array_at(image, "/RepoTags")) names.push_back(name_in_full(text_at(tag, "")));
        std::erase_if(names, [&](const std::string& name) { return name.empty() || contains(own_names, name); });
        if (!object_at(image, "/Labels").contains(owner_label)) add_view(object_at(image, ""), names);
    }
    return views;
}

std::string TaskImages::login_for(const ImageName& name) {
    const auto logins = engine_.logins_for(name.registry);
    for (const auto& [server, login] : object_at(logins, "/auths")) {
        const auto pair = from_base64(text_at(login, "/auth")).value_or("");
        // Podman's logins may be for a part of a registry.
        const bool is_for_others = !mentions(server, "://") && contains(server, '/') &&
                                   !Path(std::string(server)).contains(Path(name.registry) / name.repository);
        if (pair.empty() || is_for_others) continue;
        const auto [user, password] = cut(pair, ':');
        auto header = to_base64(json_line(boost::json::object{{"username", to_json(user)},
                                                              {"password", to_json(password)},
                                                              {"identitytoken", text_at(login, "/identitytoken")},
                                                              {"serveraddress", server}}));
        std::ranges::replace(header, '+', '-');
        std::ranges::replace(header, '/', '_');
        return header;
    }
    return {};
}

// The engine fetches from the host's network, and a name can carry data out. So the task's own rules decide.
Result<gateway::Channel> TaskImages::pull(const ImageName& name, Subject& subject) {
    const auto server = TRY(name.server());
    const auto address = IpAddress::parse(server.host);
    const bool is_private = address ? !address->is_public() : server.host == "localhost";
    const auto& version = name.digest.empty() ? name.tag : name.digest;
    subject.text = "pulling " + name.str();
    // The engine pulls by itself, so a rule by path is held to the request that a pull begins with.
    if (const auto grant = decide(engine_.rules(), server);
        !grant || !grant->allows("GET", fmt::format("/v2/{}/manifests/{}", name.repository, version)) ||
        (is_private && !grant->private_addresses)) {
        subject.remedy = name.registry == "docker.io"
                             ? "--allow @docker"
                             : fmt::format("--allow-{} {}", is_private ? "private" : "read", server);
        return reject(status::forbidden,
                      "{} is not an allowed host. Use an image that the engine has, or ask the user for `{}`",
                      server.host, subject.remedy);
    }
    const auto login = login_for(name);
    report(protocol::Decided{subject.text + (login.empty() ? "" : " with your login"), true});
    return engine_.send(
        {.method = "POST",
         .target = fmt::format("/images/create?fromImage={}&tag={}",
                               percent_encoded(name.registry + "/" + name.repository), percent_encoded(version)),
         .registry_login = login});
}

Result<> TaskImages::add(Image image, const Strings& names) {
    Strings in_full;
    for (const auto& name : names) {
        TRY(check_image(name));
        in_full.push_back(TRY(ImageName::parse(name)).str());
    }
    const Lock lock(mutex_);
    if (own_.size() >= most_images) forget_unnamed();
    auto own = find_own(image.id());
    if (own_.size() >= most_images || in_full.size() + (own == own_.end() ? 0 : own->names.size()) > most_names)
        return reject(status::forbidden, "a task can have {} images, with {} names each. Remove some", most_images,
                      most_names);
    if (own == own_.end()) own = own_.insert(own_.begin(), Own{std::move(image)});
    for (const auto& name : in_full) {
        for (auto& other : own_) std::erase(other.names, name);
        own->names.push_back(name);
    }
    return {};
}

Result<Json> TaskImages::remove(const std::string& reference) {
    using boost::json::object;
    TRY(find(reference));
    const Lock lock(mutex_);
    const auto own = find_own(reference);
    if (own == own_.end())
        return reject(status::forbidden, "a task can remove only the images that it has built or tagged");
    boost::json::array done;
    const auto name = name_in_full(reference);
    if (std::erase(own->names, name) == 0) own->names.clear();
    done.emplace_back(object{{"Untagged", reference}});
    if (own->names.empty()) own_.erase(own);
    return Json(done);
}

std::optional<std::string> TaskImages::cached_layer(const std::string& key) {
    const Lock lock(mutex_);
    const auto* found = last_where(layers_, [&](const auto& layer) { return layer.first == key; });
    return found == nullptr ? std::nullopt : std::optional(found->second);
}

void TaskImages::forget_unnamed() {
    std::erase_if(own_, [](const Own& one) { return one.names.empty(); });
}

Result<std::string> TaskImages::commit_layer(const std::string& container, const std::string& key) {
    Lock lock(mutex_);
    // The engine keeps a layer on which another layer or a container rests.
    if (layers_.size() >= most_layers) {
        forget_unnamed();
        for (auto at = std::ssize(layers_) - 1; at >= 0; --at) {
            const auto& id = layers_[at].second;
            if (std::ranges::none_of(own_, [&](const Own& one) { return one.image.engines_id == id; }) &&
                engine_.ask({"DELETE", fmt::format("/images/{}?noprune=1", id)}))
                layers_.erase(layers_.begin() + at);
        }
    }
    if (layers_.size() >= most_layers)
        return reject(status::forbidden, "a task's images can have {} layers in all. Remove some images", most_layers);
    lock.unlock();
    const auto id = text_at(TRY(engine_.make({"POST", "/commit?pause=false&container=" + container, "{}"})), "/Id");
    if (id.empty()) return fail("the engine did not keep the build's files");
    lock.lock();
    return layers_.emplace_back(key, id).second;
}

}  // namespace berm::docker
