# shellcheck shell=bash
# Process 1 of kernel-guest.sh's machine, once it has its root. It lays out what systemd would, and runs the tests.
set -eu
export PATH=/usr/bin:/usr/sbin
(($$ == 1)) || exit 2

mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t sysfs sys /sys
mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
mount --make-rshared /
ln -s /proc/self/fd /dev/fd
ip link set lo up
echo '+memory +cpu +io +pids' >/sys/fs/cgroup/cgroup.subtree_control

run_tests_as() (
    id=$1 group=/sys/fs/cgroup/user-$1
    mkdir -p "$group/tests"
    chown "$id:$id" "$group"{,/tests}{,/cgroup.procs,/cgroup.subtree_control,/cgroup.threads}
    echo "$BASHPID" >"$group/tests/cgroup.procs"
    echo "On Linux $(uname -r), as user $id:"
    exec setpriv --reuid "$id" --regid "$id" --clear-groups env -i HOME=/nonexistent PATH=/usr/local/bin:/usr/bin:/bin \
        BERM_PROGRAM=/opt/berm/bin/berm BERM_TEST_HAS_CGROUP_V2=1 PYTHONDONTWRITEBYTECODE=1 \
        /usr/bin/python3 -m pytest -q -ra -p no:cacheprovider --color=no -m 'not (machine or container)' "${@:2}" </dev/null
)

cd /opt/berm
mapfile -d '' arguments <arguments
verdict=passed
for id in ${arguments[0]}; do
    run_tests_as "$id" "${arguments[@]:1}" || verdict=failed
done
if find /sys/fs/cgroup -name 'berm-*' | grep .; then
    echo "Those control groups were left behind."
    verdict=failed
fi
echo $verdict >/dev/ttyS1
echo o >/proc/sysrq-trigger
sleep 60
