#include "helpers/docker/builds/image_settings.hpp"

namespace berm::docker {
namespace {

// As Go writes a time, such as 1m30s or 1.5s.
Result<std::int64_t> nanoseconds_in(const std::string& text) {
    static const std::map<std::string, double> units{{"ns", 1},  {"us", 1e3}, {"ms", 1e6},
                                                     {"s", 1e9}, {"m", 6e10}, {"h", 36e11}};
    double sum = 0;
    for (const char* rest = text.c_str(); *rest != '\0' && text != "0";) {
        char* end = nullptr;
        const auto count = std::strtod(rest, &end);
        std::string unit;
        for (rest = end; std::isalpha(static_cast<unsigned char>(*rest)) != 0; ++rest) unit += *rest;
        if (units.contains(unit)) sum += count * units.at(unit);
        if (!units.contains(unit) || !(count >= 0 && sum < 1e18)) return fail("'{}' is not a time such as 30s", text);
    }
    return static_cast<std::int64_t>(sum);
}

Strings texts_at(const Json& value, const char* pointer) {
    Strings texts;
    for (const auto& item : array_at(value, pointer)) texts.push_back(text_at(item, ""));
    return texts;
}

}  // namespace

Result<Strings> expanded_words(const Instruction& instruction, const BuildVariables& variables) {
    auto words = instruction.listed_words().value_or(quoted_words(instruction.rest));
    for (auto& word : words) word = TRY(expand_word(word, variables));
    return words;
}

boost::json::object& ImageSettings::object_named(const char* name) {
    auto& value = config_[name];
    return value.is_object() ? value.get_object() : value.emplace_object();
}

BuildVariables ImageSettings::variables_over(BuildVariables arguments) const {
    for (const auto& entry : texts_at(config_, "/Env")) {
        const auto [name, value] = cut(entry, '=');
        arguments[std::string(name)] = value;
    }
    return arguments;
}

void ImageSettings::set_variable(const std::string& name, const std::string& value) {
    auto entries = texts_at(config_, "/Env");
    std::erase_if(entries, [&](const std::string& entry) { return cut(entry, '=').first == name; });
    entries.push_back(name + '=' + value);
    config_["Env"] = to_json(entries);
}

Strings ImageSettings::command_of(const Instruction& instruction) const {
    if (auto words = instruction.listed_words()) return std::move(*words);
    auto words = texts_at(config_, "/Shell");
    if (words.empty()) words = {"/bin/sh", "-c"};
    words.push_back(instruction.script());
    return words;
}

Strings ImageSettings::take_triggers() {
    auto triggers = texts_at(config_, "/OnBuild");
    config_.erase("OnBuild");
    return triggers;
}

Result<> ImageSettings::take_pairs(const Instruction& instruction, const BuildVariables& variables) {
    auto words = quoted_words(instruction.rest);
    // In the old form, the value is the rest of the line.
    if (words.size() > 1 && !contains(words[0], '='))
        words = {fmt::format("{}={}", words[0], trim(std::string_view(instruction.rest).substr(words[0].size())))};
    for (const auto& word : words) {
        const auto name = TRY(expand_word(cut(word, '=').first, variables));
        if (name.empty() || !contains(word, '=')) return fail("{} takes NAME=VALUE", instruction.keyword);
        const auto value = TRY(expand_word(cut(word, '=').second, variables));
        instruction.keyword == "ENV" ? set_variable(name, value) : set_label(name, value);
    }
    return {};
}

Result<> ImageSettings::take_health_check(const Instruction& instruction) {
    TRY(instruction.allow_flags("interval timeout start-period start-interval retries"));
    const auto kind = instruction.rest.substr(0, instruction.rest.find_first_of(" \t"));
    const Instruction test{.rest = std::string(trim(std::string_view(instruction.rest).substr(kind.size())))};
    Strings words{test.listed_words() ? "CMD" : "CMD-SHELL"};
    append(words, test.listed_words().value_or(Strings{test.rest}));
    if (lower_case(kind) == "none") words = {"NONE"};
    if (words[0] != "NONE" && (lower_case(kind) != "cmd" || test.rest.empty()))
        return fail("HEALTHCHECK takes CMD or NONE");
    auto& check = config_["Healthcheck"].emplace_object();
    check["Test"] = to_json(words);
    for (const auto& [flag, field] : {std::pair{"interval", "Interval"},
                                      {"timeout", "Timeout"},
                                      {"start-period", "StartPeriod"},
                                      {"start-interval", "StartInterval"}}) {
        if (const auto given = instruction.flag(flag)) check[field] = TRY(nanoseconds_in(*given));
    }
    if (const auto retries = instruction.flag("retries")) check["Retries"] = parse_unsigned(*retries).value_or(0);
    return {};
}

Result<> ImageSettings::apply(const Instruction& instruction, const BuildVariables& variables) {
    const auto& keyword = instruction.keyword;
    if (keyword == "HEALTHCHECK") return take_health_check(instruction);
    TRY(instruction.allow_flags(""));
    if (keyword == "ENV" || keyword == "LABEL") return take_pairs(instruction, variables);
    if (keyword == "CMD") {
        config_["Cmd"] = to_json(command_of(instruction));
        has_own_command_ = true;
    } else if (keyword == "ENTRYPOINT") {
        config_["Entrypoint"] = to_json(command_of(instruction));
        if (!has_own_command_) config_.erase("Cmd");
    } else if (keyword == "SHELL") {
        if (!instruction.listed_words()) return fail(R"(SHELL takes a list, as in ["bash", "-c"])");
        config_["Shell"] = to_json(*instruction.listed_words());
    } else if (keyword == "USER" || keyword == "STOPSIGNAL") {
        config_[keyword == "USER" ? "User" : "StopSignal"] = to_json(TRY(expand_word(instruction.rest, variables)));
    } else if (keyword == "WORKDIR") {
        const Path given = TRY(expand_word(instruction.rest, variables));
        config_["WorkingDir"] = to_json((given.is_absolute() ? given : folder() / given).normal().str());
    } else if (keyword == "VOLUME") {
        for (const auto& path : TRY(expanded_words(instruction, variables)))
            object_named("Volumes")[path].emplace_object();
    } else if (keyword == "EXPOSE") {
        for (const auto& port : quoted_words(join(TRY(expanded_words(instruction, variables)), " ")))
            object_named("ExposedPorts")[contains(port, '/') ? lower_case(port) : port + "/tcp"].emplace_object();
    } else if (keyword == "ONBUILD") {
        auto triggers = take_triggers();
        triggers.push_back(instruction.rest);
        config_["OnBuild"] = to_json(triggers);
    } else if (keyword != "MAINTAINER") {
        return fail("there is no instruction {}", keyword.substr(0, 40));
    }
    return {};
}

}  // namespace berm::docker
