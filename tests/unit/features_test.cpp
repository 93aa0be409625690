#include "helpers/inspect/feature_names.hpp"
#include "property.hpp"
#include "settings/env_file.hpp"
#include "task/devcontainer/feature_order.hpp"

namespace berm::testing {
namespace {

using devcontainer::QueuedFeature;

std::string id_for(std::string_view written) {
    const auto id = normal_feature_id(written, ".devcontainer");
    return id ? id->value_or("unsupported") : "refused";
}

TEST(FeatureNames, AreReadAsTheSpecificationHasThem) {
    EXPECT_EQ(id_for("GHCR.io/a/b/Node:"), "ghcr.io/a/b/node:latest");
    EXPECT_EQ(id_for("golang"), "ghcr.io/devcontainers/features/go:1");
    EXPECT_EQ(id_for("maven") + option_implied_by("maven"), "ghcr.io/devcontainers/features/java:1INSTALLMAVEN=true");
    EXPECT_EQ(id_for("../tools/Mine"), "./tools/Mine");
    EXPECT_EQ(id_for("owner/repo/feature@v1"), "unsupported");
    for (const char* outside : {"../..", "../../project/a", "/etc", "http://a.test/f.tgz", "https://a:b@a.test/f.tgz"})
        EXPECT_EQ(id_for(outside), "refused") << outside;
    EXPECT_EQ(variable_of_option("install-Zsh2"), "INSTALL_ZSH2");
    EXPECT_EQ(variable_of_option("3_d"), "_D");
}

TEST(FeatureNames, NeverLeaveTheProjectOrAVariablesName) {
    for_all([] {
        const auto text = *rc::gen::scale(0.1, text_from({"./", "../", "a", "/", "9", "-", "$(", "=", "\n", "\xff"}));
        RC_ASSERT(is_variable_name(variable_of_option(text)));
        if (const auto id = id_for(text); id.starts_with("./"))
            RC_ASSERT(Path("/top").contains((Path("/top") / id).normal()));
    });
}

TEST(FeatureOrder, KeepsEveryDependencyWhateverIsPreferred) {
    for_all([] {
        const auto count = *rc::gen::inRange<std::size_t>(1, 8);
        std::vector<QueuedFeature> queue;
        Strings preferred;
        for (std::size_t index = 0; index < count; ++index) {
            QueuedFeature feature{fmt::format("a.test/f/n{}x{}:1", *rc::gen::inRange(0, 9), index)};
            if (index > 0 && *rc::gen::arbitrary<bool>()) feature.needs = {*rc::gen::inRange<std::size_t>(0, index)};
            if (index > 0 && *rc::gen::arbitrary<bool>())
                feature.about.installs_after = {queue[*rc::gen::inRange<std::size_t>(0, index)].id};
            if (*rc::gen::arbitrary<bool>()) preferred.insert(preferred.begin(), feature.id);
            queue.push_back(feature);
        }
        const auto ordered = devcontainer::in_install_order(queue, preferred).value();
        const auto place_of = [&](const std::string& id) {
            return std::ranges::find(ordered, id, &QueuedFeature::id) - ordered.begin();
        };
        RC_ASSERT(ordered.size() == count);
        for (const auto& feature : queue) {
            for (const auto needed : feature.needs) RC_ASSERT(place_of(queue[needed].id) < place_of(feature.id));
            for (const auto& id : feature.about.installs_after) RC_ASSERT(place_of(id) < place_of(feature.id));
        }
    });
}

TEST(FeatureOrder, KnowsAFeatureByItsOldName) {
    const QueuedFeature first{.id = "a.test/f/z:2", .about = {.names = {"z", "old"}}};
    const QueuedFeature second{.id = "a.test/f/a:1", .about = {.installs_after = {"a.test/f/old:latest"}}};
    EXPECT_EQ(devcontainer::in_install_order({second, first}, {})->front().id, first.id);
}

}  // namespace
}  // namespace berm::testing
