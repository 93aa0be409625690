#include "helpers/docker/exchange.hpp"

#include <poll.h>

#include "helpers/docker/builds/build.hpp"
#include "helpers/docker/upload.hpp"
#include "helpers/docker/views.hpp"
#include "helpers/gateway/http_io.hpp"

namespace berm::docker {
namespace {

using gateway::Channel;
using gateway::Response;

constexpr std::size_t longest_body = std::size_t{256} * 1024;
constexpr auto request_patience = std::chrono::seconds(30);
constexpr unsigned ok = 200;
constexpr unsigned created = 201;
constexpr unsigned no_content = 204;
constexpr unsigned unauthorized = 401;

class Exchange {
public:
    Exchange(Belongings& own, Channel& task)
        : own_(own), containers_(own.containers), engine_(own.engine), task_(task) {}

    // False if the connection has gone to someone else.
    bool serve() {
        const auto outcome = answer();
        if (!outcome && !has_answered_) {
            const auto code = outcome.error().code;
            best_effort(reply(code < status::bad_request ? status::failed : code,
                              boost::json::object{{"message", to_json(explain(outcome.error()))}}));
        }
        return !outcome || call_.action != Action::take_sandbox_helper;
    }

private:
    // Also logs a refusal.
    std::string explain(Error error) {
        auto& message = error.message;
        const auto prefix = engines_name(engine_.owner(), "");
        for (auto at = message.find(prefix); at != std::string::npos; at = message.find(prefix))
            message.erase(at, prefix.size());
        if (error.code != status::forbidden) return message;
        report(protocol::Decided{subject_.text, false, message, subject_.remedy});
        return "berm: refused: " + message;
    }

    Result<> answer() {
        const auto head = gateway::read_head(task_, Clock::now() + request_patience);
        if (head && head->empty()) return {};
        auto request = head ? gateway::Request::parse(*head) : Failure(head.error());
        if (!request) return reject(status::bad_request, "the request is malformed: {}", request.error().message);
        request_ = std::move(*request);
        subject_.text = fmt::format("Docker's {} {}", request_.method, request_.path());
        call_ = TRY(Call::parse(request_.method, request_.target));
        if (request_.headers.lists("expect", "100-continue")) TRY(task_.write("HTTP/1.1 100 Continue\r\n\r\n"));
        if (call_.method != "PUT" && call_.action != Action::build) TRY(read_body());
        return act();
    }

    Result<> read_body() {
        const auto text = gateway::read_whole_body(task_, request_.body, Clock::now() + request_patience, longest_body);
        if (!text) return reject(status::bad_request, "the request is refused: {}", text.error().message);
        auto parsed = parse_json(text->empty() ? "{}" : *text);
        if (!parsed) return reject(status::bad_request, "the request's body is not JSON");
        body_ = std::move(*parsed);
        return {};
    }

    Result<> act() {
        switch (call_.action) {
            case Action::pass:
                return pass({});
            case Action::info:
                return reply(ok, view_of_engine(TRY(ask({}))));
            case Action::list_images:
                return reply(ok, TRY(own_.images.list(call_.value_of("filters"))));
            case Action::inspect_image:
                return reply(ok, view_of_image(TRY(own_.images.find(call_.object)).facts));
            case Action::pull:
                return pull();
            case Action::build:
                return build();
            case Action::tag_image:
                return tag_image();
            case Action::remove_image:
                return reply(ok, TRY(own_.images.remove(call_.object)));
            case Action::events:
                return send_events();
            case Action::take_sandbox_helper:
                own_.shared.take_sandbox(std::move(task_));
                return {};
            case Action::list_containers:
                return list_containers();
            case Action::create:
                return reply(created, TRY(containers_.create(call_.value_of("name"), body_)));
            case Action::inspect:
                return inspect();
            case Action::start:
                return acknowledge(containers_.start(call_));
            case Action::stop:
                return acknowledge(containers_.stop(call_));
            case Action::rename:
                return acknowledge(containers_.rename(call_.object, call_.value_of("name")));
            case Action::wait:
                return wait();
            case Action::remove:
                return acknowledge(containers_.remove(call_.object, call_.is_on("force")));
            case Action::attach:
                return hand_over(TRY(containers_.find(call_.object)).id, "");
            case Action::pass_to_container:
                return pass(TRY(containers_.find(call_.object)).id);
            case Action::create_exec:
                return reply(created, TRY(containers_.create_exec(TRY(containers_.find(call_.object)), body_)));
            case Action::start_exec:
                TRY(containers_.find_exec(call_.object));
                return hand_over(call_.object, json_line(TRY(screen_exec_start(body_))));
            case Action::inspect_exec:
                // A client asks this once the command has ended, and then expects the command's files.
                best_effort(own_.shared.exchange(TRY(containers_.find_exec(call_.object)).mounts));
                return pass(call_.object);
            case Action::pass_to_exec:
                TRY(containers_.find_exec(call_.object));
                return pass(call_.object);
            case Action::list_networks:
                return reply(ok, own_.networks.list(TRY(filters("name id label driver type"))));
            case Action::create_network:
                return reply(created,
                             boost::json::object{{"Id", TRY(own_.networks.create(TRY(screen_network(body_))))}});
            case Action::inspect_network:
                return reply(ok, TRY(own_.networks.inspect(call_.object)));
            case Action::remove_network:
                return acknowledge(own_.networks.remove(call_.object));
            case Action::connect:
            case Action::disconnect:
                return change_endpoint();
            case Action::create_volume:
                return reply(created, TRY(own_.volumes.create(TRY(screen_volume(body_)))));
            case Action::list_volumes:
                return reply(ok, boost::json::object{{"Volumes", own_.volumes.list(TRY(filters("name label")))}});
            case Action::inspect_volume:
                return reply(ok, TRY(own_.volumes.inspect(call_.object)));
            case Action::remove_volume:
                return acknowledge(own_.volumes.remove(call_.object));
        }
        return fail("that cannot be asked");
    }

    [[nodiscard]] Result<Json> ask(std::string_view id) const { return engine_.ask({call_.method, call_.target(id)}); }

    [[nodiscard]] Result<Filters> filters(std::string_view known) const {
        return Filters::parse(call_.value_of("filters"), known);
    }

    // Some clients take a stream of JSON only in chunks.
    Result<> begin_stream() {
        return begin_reply(ok, {{{"Content-Type", "application/json"}, {"Transfer-Encoding", "chunked"}}});
    }

    // A reply's body ends with the connection.
    Result<> begin_reply(unsigned code, gateway::Headers headers = {{{"Content-Type", "application/json"}}}) {
        has_answered_ = true;
        if (code != switching_protocols) headers.set("Connection", "close");
        return task_.write(
            Response{code, code < status::bad_request ? "OK" : "Error", false, std::move(headers)}.str());
    }

    Result<> reply(unsigned code, const Json& body) {
        TRY(begin_reply(code));
        return request_.method == "HEAD" ? Result<>{} : task_.write(json_line(body));
    }

    Result<> acknowledge(const Result<>& outcome) { return outcome ? begin_reply(no_content) : outcome; }

    static gateway::Headers passed_headers(const Response& head) {
        auto headers = head.headers;
        std::erase_if(headers.fields, [](const gateway::Headers::Field& field) {
            return !contains(split("content-type api-version ostype x-docker-container-path-stat", ' '),
                             lower_case(field.first));
        });
        return headers;
    }

    Result<> pass_reply(const Response& head, Channel& engine) {
        TRY(begin_reply(head.status, passed_headers(head)));
        engine.give_up_with(task_, request_patience);
        return gateway::forward_body(engine, head.body, task_, false);
    }

    Result<> upload(Channel& engine) {
        UploadScreen screen([&](std::string_view piece) { return write_chunk(engine, piece); });
        TRY(gateway::read_body(task_, request_.body, gateway::never,
                               [&](std::string_view piece) { return screen.feed(piece); }));
        return write_chunk(engine, "");
    }

    Result<> pass(std::string_view id) {
        const bool uploads = call_.method == "PUT";
        auto engine = TRY(engine_.send(
            {.method = call_.method, .target = call_.target(id), .is_archive = uploads, .is_streamed = uploads}));
        if (const auto sent = uploads ? upload(engine) : Result<>{}; !sent) {
            if (sent.error().code == status::forbidden) return sent;
            // An engine that refuses does not read to the end, and has its reason waiting.
            engine.finish_writing();
        }
        return pass_reply(TRY(Engine::await_head(engine, call_.method)), engine);
    }

    // The task's bytes reach the engine only once the engine has stopped reading them as requests.
    Result<> hand_over(std::string_view id, const std::string& body) {
        auto engine =
            TRY(engine_.send({.method = call_.method, .target = call_.target(id), .body = body, .upgrades = true}));
        const auto head = TRY(Engine::await_head(engine, call_.method));
        if (head.status != switching_protocols) return pass_reply(head, engine);
        auto headers = passed_headers(head);
        const bool upgrades = request_.headers.has("upgrade");
        if (upgrades) append(headers.fields, {{"Connection", "Upgrade"}, {"Upgrade", "tcp"}});
        TRY(begin_reply(upgrades ? switching_protocols : ok, headers));
        return gateway::relay(task_, engine);
    }

    Result<ImageName> name_with_tag(const std::string& repository) const {
        const auto tag = call_.value_of("tag");
        auto name = ImageName::parse(repository);
        if (name && !tag.empty())
            name = ImageName::parse(
                fmt::format("{}/{}{}{}", name->registry, name->repository, is_sha256(tag) ? '@' : ':', tag));
        return name ? name : reject(status::bad_request, "{}", name.error().message);
    }

    Result<> pull() {
        const auto repository = call_.value_of("fromImage");
        if (repository.empty())
            return reject(status::forbidden, "a task may not upload images. Ask the user to import it");
        auto engine = TRY(own_.images.pull(TRY(name_with_tag(repository)), subject_));
        const auto head = TRY(Engine::await_head(engine, call_.method));
        // At this status a client waits for a password to be typed.
        if (head.status == unauthorized)
            return fail("the registry needs authorization for {}. Ask the user to run `docker login`", repository);
        if (head.status != ok) return pass_reply(head, engine);
        TRY(begin_stream());
        engine.give_up_with(task_, request_patience);
        return gateway::forward_body(engine, head.body, task_, true);
    }

    Result<> tag_image() {
        TRY(own_.images.add(TRY(own_.images.find(call_.object)), {TRY(name_with_tag(call_.value_of("repo"))).str()}));
        return begin_reply(created);
    }

    Result<> build() {
        const auto wish = TRY(BuildWish::of(call_));
        const Lock turn(own_.building);
        const auto context = TRY(Archive::read(task_, request_.body));
        TRY(begin_stream());
        const auto send = [&](const boost::json::object& message) { return write_chunk(task_, json_line(message)); };
        const auto say = [&](std::string_view text) { return send({{"stream", to_json(text)}}); };
        const auto built = build_image(wish, context,
                                       {own_.engine, own_.images, own_.networks, own_.shared, subject_, task_,
                                        [&](std::string_view text) { return wish.is_quiet ? Result<>{} : say(text); }});
        if (built) {
            TRY(send({{"aux", boost::json::object{{"ID", *built}}}}));
            TRY(say(wish.is_quiet ? *built + '\n' : fmt::format("Successfully built {}\n", built->substr(7, 12))));
        } else {
            const auto message = to_json(explain(built.error()));
            TRY(send({{"errorDetail", boost::json::object{{"message", message}}}, {"error", message}}));
        }
        return write_chunk(task_, "");
    }

    Result<> send_events() {
        constexpr auto for_ever = std::numeric_limits<std::int64_t>::max();
        const auto time_in = [&](const char* name, std::int64_t otherwise) {
            const auto seconds = std::strtod(call_.value_of(name).c_str(), nullptr);
            return call_.value_of(name).empty() || !(seconds >= 0 && seconds < 9e9)
                       ? otherwise
                       : static_cast<std::int64_t>(seconds * 1e9);
        };
        TaskEvents::Cursor cursor{TRY(filters("type event container image label")),
                                  time_in("since", TaskEvents::now())};
        const auto until = time_in("until", for_ever);
        TRY(begin_stream());
        for (bool is_last = false; !is_last && !wait_for(task_.socket().get(), POLLRDHUP, 0);) {
            is_last = TaskEvents::now() >= until;
            if (const auto lines = own_.events.read(cursor, until); !lines.empty()) TRY(write_chunk(task_, lines));
        }
        return write_chunk(task_, "");
    }

    Result<> change_endpoint() {
        const auto holder = TRY(containers_.find(text_at(body_, "/Container"))).holder;
        TRY(call_.action == Action::disconnect
                ? own_.networks.disconnect(holder, call_.object)
                : own_.networks.connect(holder,
                                        TRY(screen_endpoint(call_.object, object_at(body_, "/EndpointConfig")))));
        return begin_reply(ok);
    }

    Result<> list_containers() {
        using boost::json::object;
        const auto wanted = TRY(filters("label name id status health exited ancestor network volume"));
        object for_engine{{"label", to_json(Strings{fmt::format("{}={}", owner_label, engine_.owner())})}};
        for (const char* name : {"health", "exited"}) {
            if (!wanted.values_of(name).empty()) for_engine[name] = to_json(wanted.values_of(name));
        }
        const auto limit = parse_unsigned(call_.value_of("limit")).value_or(0);
        const bool lists_stopped = call_.is_on("all") || limit != 0 || !wanted.values_of("status").empty();
        call_.query = {{"all", "1"}, {"filters", std::string(trim(json_line(for_engine)))}};
        const auto listed = array_at(TRY(ask({})), "");
        boost::json::array views;
        for (const auto& own : containers_.all()) {
            const auto* found = std::ranges::find(listed, own.id, [](const Json& one) { return text_at(one, "/Id"); });
            if (found == listed.end() || (limit != 0 && views.size() == limit)) continue;
            auto view = view_in_list(*found, own, engine_.owner(), own_.networks.endpoints_of(own.holder));
            if ((lists_stopped || contains(split("running paused restarting", ' '), text_at(view, "/State"))) &&
                takes_container(wanted, view))
                views.push_back(std::move(view));
        }
        return reply(ok, views);
    }

    Result<> inspect() {
        const auto facts = TRY(containers_.inspect(TRY(containers_.find(call_.object)).id));
        const auto container = TRY(containers_.find(call_.object));
        return reply(
            ok, view_of_container(facts, container, engine_.owner(), own_.networks.endpoints_of(container.holder)));
    }

    Result<> wait() {
        const auto await_status = TRY(containers_.prepare_wait(call_));
        TRY(begin_reply(ok));
        while (!wait_for(task_.socket().get(), POLLRDHUP, 0)) {
            if (const auto status = await_status())
                return task_.write(json_line(boost::json::object{{"StatusCode", *status}}));
        }
        return {};
    }

    Belongings& own_;
    TaskContainers& containers_;
    const TaskEngine& engine_;
    Channel& task_;
    gateway::Request request_;
    Call call_;
    Json body_;
    Subject subject_;
    bool has_answered_ = false;
};

}  // namespace

void serve_request(Belongings& own, Channel task) {
    if (Exchange(own, task).serve()) task.finish_and_drain();
}

}  // namespace berm::docker
