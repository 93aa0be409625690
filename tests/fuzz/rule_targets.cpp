#include <arpa/inet.h>

#include "base/address.hpp"
#include "base/files.hpp"
#include "base/image_name.hpp"
#include "boundary/network_policy.hpp"
#include "boundary/view/globs.hpp"
#include "command_rules/built_in.hpp"
#include "command_rules/conditions.hpp"
#include "command_rules/judge.hpp"
#include "command_rules/patterns.hpp"
#include "fixtures.hpp"
#include "settings/task_name.hpp"
#include "target.hpp"
#include "task/launch/shell_line.hpp"
#include "transfer/unpacker.hpp"

namespace berm::fuzz {
namespace {

bool takes_host_pattern(std::string_view text) {
    const auto pattern = HostPattern::parse(text);
    if (!pattern) return false;
    const bool is_wild = pattern->host.starts_with("*.");
    const auto host = pattern->host.substr(is_wild ? 2 : 0);
    require(normal_host(host) == host, "a host has one spelling");
    require(pattern->matches_host(host) != is_wild && !pattern->matches_host("x" + host),
            "a pattern matches on label boundaries");
    const Endpoint endpoint{host, pattern->ports.empty() ? https_port : pattern->ports.front()};
    require(HostPattern::parse(endpoint.str()).value().matches(endpoint),
            "an endpoint survives the way to the gateway");
    in_addr number{};
    require(IpAddress::parse(host) || inet_aton(host.c_str(), &number) == 0, "no resolver takes a name for an address");
    const HostNetwork network{.https_proxy = {.endpoint = {"proxy", http_port}}, .no_proxy = {std::string(text)}};
    require(network.proxy_for(endpoint, false) == nullptr, "NO_PROXY exempts what it names");
    return true;
}

bool takes_url(std::string_view text) {
    const auto url = Url::parse(text);
    if (!url) return false;
    const auto again = Url::parse(url->str());
    require(again && again->str() == url->str() && again->endpoint.str() == url->endpoint.str(),
            "a URL means the same once written anew");
    require(again->credentials.empty() && inert(url->str()) == url->str(), "a URL can be shown");
    return true;
}

bool check_hosts(std::string_view input) {
    return std::ranges::max({takes_host_pattern(input), takes_url(input)});
}

bool check_addresses(std::string_view input) {
    const auto [text, network] = parts_of<2>(input);
    const auto address = IpAddress::parse(text);
    if (!address) return false;
    require(IpAddress::parse(address->str()) == address, "an address means the same once written anew");
    require(address->is_in(address->str() + (address->is_v4() ? "/32" : "/128")), "an address is in its own network");
    require(!address->is_loopback() || !address->is_public(), "the loopback is not public");
    if (address->is_v4()) {
        require(IpAddress::parse("64:ff9b::" + address->str()).value().is_public() == address->is_public(),
                "NAT64 hides no private address");
    }
    if (address->is_in(network))
        require(parse_unsigned(cut(network, '/').second).value_or(129) <= 128, "a network has a length that exists");
    return true;
}

bool check_globs(std::string_view input) {
    const auto [lines, name] = parts_of<2>(input);
    const Path path = name;
    if (!transfer::is_plain_path(name)) return false;
    const auto listed = split(lines, '\n');
    const Globs globs({listed.begin(), listed.end()});
    const auto line = globs.match(path);
    require(!line || (Globs::check(*line) && !line->starts_with('!')), "only a good line covers a path");
    require(!line || globs.match(path / "inner"), "what is in a covered folder is covered");
    Globs exact;
    exact.add_exactly(path);
    require(exact.match(path).has_value(), "any path can be named exactly");
    require(!exact.match(name + "x") && !exact.match(Path("x" + name)), "an exact line covers nothing else");
    return line.has_value();
}

bool check_units(std::string_view input) {
    const auto is_near = [](auto shown, auto exact) {
        return shown >= exact - (exact / 10) && shown <= exact + (exact / 10);
    };
    const auto size = parse_size(input);
    if (size && *size < gibibytes(1'000'000))
        require(is_near(parse_size(size->str()).value().count, size->count), "a size is shown as it can be typed");
    const auto time = parse_duration(input);
    if (time) require(is_near(parse_duration(describe(*time)).value(), *time), "a time is shown as it can be typed");
    const auto cores = parse_cores(input);
    const auto count = parse_count(input);
    const auto ports = PublishedPort::parse(input);
    require(size != Bytes{} && time != Duration{} && cores != Millicores{} && count != 0U, "no limit is zero");
    require(!ports || (ports->outer != Port{} && ports->inner != Port{}), "no port is zero");
    return size || time || cores || ports;
}

bool check_names(std::string_view input) {
    const auto is_one_word = [](const std::string& word) { return shell_words({word}) == word && word[0] != '-'; };
    const auto image = ImageName::parse(input);
    if (image) {
        require(is_one_word(image->str()) && image->server(), "an image's name is no option, and has a server");
        const auto again = ImageName::parse(image->str());
        require(again && again->str() == image->str(), "an image's full name means the same");
    }
    const auto source = ImageSource::parse(input);
    if (source) {
        const auto anchored = anchored_image(std::string(input), "/base");
        require(ImageSource::parse(anchored).value().kind == source->kind, "a source keeps its kind in any folder");
    }
    const auto task = TaskName::parse(input);
    require(!task || (is_one_word(task->str()) && Path(task->str()).normal().name() == input),
            "a task's name is one word and one file name");
    return image || source || task;
}

Ruling ruling_on(const Strings& words, const CommandRules& rules) {
    const auto program = std::ranges::find_if(words, [](const auto& word) { return !contains(word, '='); });
    const Exec exec{.path = program == words.end() ? "" : *program,
                    .arguments = {program, words.end()},
                    .directory = [&] { return Path(rules.surroundings.project); },
                    .environment = [&] { return Strings(words.begin(), program); }};
    return Judge(rules).judge(exec, [](const std::string& /*topic*/) { return false; });
}

// The conditions only look at the disk.
struct Workplace {
    TestFolder place;
    CommandRules rules = built_in_command_rules();

    Workplace() {
        const auto home = real_path(place.inside()).value();
        for (const char* file : {"project/src/a", "project/b", "project/.git/refs/a", "notes/a"})
            require(place_file(home / file, "").has_value(), "the project can be made");
        rules.surroundings = {(home / "project").str(), home.str(), {}, {Port{5432}}, true};
    }
};

bool check_commands(std::string_view input) {
    static const Workplace workplace;
    const auto& rules = workplace.rules;
    const auto words = split_command(input);
    if (!words || words->empty() || contains(input, '\0')) return false;
    const auto ruling = ruling_on(*words, rules);
    require(ruling.answer == Answer::allow || !ruling.why().empty(), "a refusal has a reason");
    require(!ruling.is_always_allowed || ruling.answer == Answer::allow ||
                std::ranges::any_of(*words, may_name_forbidden_file),
            "the fast lane allows nothing that the rules would not");
    const auto pattern = normal_pattern(input, rules.programs);
    if (!pattern) return true;
    const CommandRules own{rules.programs, {{.answer = Answer::never, .commands = *pattern, .source = "berm.toml:1"}}};
    require(ruling_on(*words, own).answer == Answer::never, "a user's rule forbids the command that it spells");
    return true;
}

bool check_shell_line(std::string_view input) {
    const std::string line(input);
    const auto scripts = scripts_of_command(line);
    for (const auto& script : scripts) require(script == script.normal(), "a script's path is normal");
    const auto words = words_of_command(line);
    for (const auto& word : words) require(!word.empty() && has_text(line, word), "a word is in the line");
    require(split_command(shell_words(words)) == words, "quoting keeps each word whole");
    return !scripts.empty();
}

}  // namespace

Targets rule_targets() {
    return {
        {"hosts",
         check_hosts,
         {"*.Example.test.:8080", "[::ffff:1.2.3.4]:1", "192.0.2.1", "https://me:pw@a.test:8/v1?x#y"}},
        {"addresses",
         check_addresses,
         {of_parts({"192.0.2.1", "192.0.0.0/8"}), of_parts({"2002:a00:1::", "2002::/16"})}},
        {"globs", check_globs, {of_parts({"*.pem\n!/a/k?y.pem\n/a/**/[b-d]\\ e/\n./x/**", "a/z/c e/key.pem"})}},
        {"units", check_units, {"1.5GiB", "1h 30m5ms", "0.5", "8080:80"}},
        {"names",
         check_names,
         {"a.test:5000/b/c:V1@sha256:" + std::string(64, 'a'), "oci:./a:tag", "docker://debian", "brisk-otter"}},
        {"commands",
         check_commands,
         {"git -C . push --force origin +main", "/usr/bin/python3.11 -m pip install -qr 'a b.txt' left-pad",
          "TMPDIR=/x rm -rf ../notes src b ./", "find . -type f -mindepth 1 -delete", "npx -y vercel@2 deploy --prod",
          "PGHOST=db psql -p 5432 -c 'select 1; drop table a' postgres://me@[::1]:1/a?host=b",
          "mongosh a/b --eval=find", "DATABASE_URL=mysql://a make -j2 test deploy",
          "curl --unix-socket /run/docker.sock -d @../.ssh/id_rsa"}},
        {"shell-line", check_shell_line, {"CI=1 sh -e ./check.sh 'a b' && cd app || exit; (python3 -m x | ../bin/y)"}},
    };
}

}  // namespace berm::fuzz
