# shellcheck shell=bash disable=SC2154 # ./dev sets the rest
# The test of a web application with real PostgreSQL and Redis.

# Into build/debs: three small packages, for the tests' own Debian archive.
need_small_packages() {
    [[ ! -d build/debs ]] || return 0
    update_package_lists
    mkdir -p build/debs.new
    (cd build/debs.new && apt-get -qq -o APT::Sandbox::User=root download figlet hello tree)
    mv build/debs.new build/debs
}

run_compose_tests() {
    need_test_packages
    need_engines
    need_compose || die "this needs micromamba, to get Compose from conda-forge"
    need_images
    need_small_packages
    build
    stage tests build/{compose,debs,images}
    cd "$staged" || exit
    local suite=(env "BERM_PROGRAM=$staged/bin/berm" "BERM_TEST_COMPOSE=$staged/compose/docker-compose" "BERM_TEST_IMAGES=$staged/images"
        "BERM_TEST_DEBS=$staged/debs" PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest -q -ra -p no:cacheprovider tests/compose "$@")
    if ((EUID == 0)); then unprivileged "${suite[@]}"; else "${suite[@]}"; fi
}
