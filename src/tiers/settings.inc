// The tiers' rows of the table of settings, which settings/table.inc describes. Only tiers/ reads these fields.

SETTING(isolation, std::optional<Isolation>, isolation_or_auto,
        .option = "isolation", .key = "isolation", .placeholder = "TIER", .group = tiers,
        .help = "auto (default), native, gvisor, podman, docker, microvm, vm or kubernetes",
        .standard = "auto", .affects = setup | clean_room, .untrusted = may_not, .opens = "picks the isolation tier",
        .laptops = is_least)
SETTING(min_isolation, Highest<Isolation>, parse_isolation,
        .option = "min-isolation", .key = "min_isolation", .placeholder = "TIER", .group = tiers,
        .help = "Refuse any weaker tier",
        .untrusted = may_add)
SETTING(runtime, std::optional<std::string>, text_if<check_plain_name>,
        .option = "runtime", .key = "runtime", .placeholder = "NAME", .group = tiers,
        .help = "An engine's runtime, such as runsc or kata, or a pod's RuntimeClass",
        .affects = setup | clean_room, .untrusted = may_not, .opens = "starts containers with the runtime")

// Kubernetes.
SETTING(pod_namespace, std::optional<std::string>, text_if<check_object_name>,
        .option = "namespace", .key = "kubernetes.namespace", .placeholder = "NAME", .group = tiers,
        .help = "For kubernetes: where the pods go",
        .unset = "the context's", .affects = setup | clean_room, .untrusted = may_not,
        .opens = "runs pods in the namespace", .doctor_help = "Check that the current cluster can run tasks there",
        .laptops = stays)
SETTING(guest_image, std::optional<std::string>, text_if<ImageName::parse>,
        .option = "guest-image", .key = "kubernetes.guest_image", .placeholder = "IMAGE", .group = tiers,
        .help = "For kubernetes: the image that has /berm-guest",
        .unset = "--image", .affects = setup | clean_room, .untrusted = never,
        .opens = "is what takes a pod's network away",
        .laptops = stays)
SETTING(layer_cache, std::optional<std::string>, text_if<check_object_name>,
        .option = "layer-cache", .key = "kubernetes.layer_cache", .placeholder = "CLAIM", .group = tiers,
        .help = "For kubernetes: a volume claim that keeps layers between pods",
        .affects = setup | clean_room, .untrusted = never, .opens = "holds other projects",
        .laptops = stays)
SETTING(pod_timeout, Duration, parse_duration,
        .option = "pod-timeout", .key = "kubernetes.pod_timeout", .placeholder = "DURATION", .group = tiers,
        .help = "How long a pod may take to start, or to be reached again",
        .standard = "5m", .affects = setup | clean_room, .untrusted = may_not, .opens = "waits for a pod for",
        .laptops = stays)
SETTING(checkpoint, Duration, parse_duration,
        .option = "checkpoint", .key = "kubernetes.checkpoint", .placeholder = "DURATION", .group = tiers,
        .help = "How often a pod's work is copied to this machine",
        .standard = "30s", .untrusted = may_not, .opens = "copies a pod's work out every",
        .laptops = stays)
