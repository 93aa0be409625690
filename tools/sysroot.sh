#!/usr/bin/env bash
# Makes the folder that the tarball is built against, without root. Usage: sysroot.sh x86_64|aarch64 FOLDER
#
# The headers and static libraries are those of Debian 12, which still gets security updates. The only shared library
# is Debian 11's glibc 2.31, so a program that links here needs nothing newer, and nothing else.
set -euo pipefail
sources=$(dirname "$(dirname "$(readlink -f "$0")")")/packaging/tarball
triplet=$1-linux-gnu
architecture=$([[ $1 == x86_64 ]] && echo amd64 || echo arm64)
sysroot=$(readlink -m "$2")
[[ ! -e $sysroot ]] || { echo "$sysroot is there already" >&2 && exit 2; }

# Each of these has code in the programs, so its licence goes into the tarball.
libraries=(libc6-dev linux-libc-dev libgcc-12-dev libstdc++-12-dev libboost1.81-dev libcli11-dev libexpected-dev libfmt-dev
    libtomlplusplus-dev libseccomp-dev nettle-dev libgmp-dev libssl-dev zlib1g-dev libexpat1-dev libre2-dev libssh-dev libyaml-dev libcmark-dev
    libarchive-dev libacl1-dev libbz2-dev liblz4-dev liblzma-dev libzstd-dev)
# These hold files that the packages above only link to.
companions=(gcc-12-base libbz2-1.0 libre2-9 base-files)

mkdir -p "$(dirname "$sysroot")"
scratch=$(mktemp -d "$sysroot-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Takes a folder, the sources with a comma between them, and packages. This apt shares only its way to the network with the builder's.
unpack() {
    local folder=$1 state=$scratch/apt-$1 package
    mkdir -p "$folder" "$state"/{lists/partial,none}
    tr , '\n' <<<"$2" | sed 's|.*|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] & main|' >"$state/sources.list"
    local apt=(apt-get -qq -o "Dir::State=$state" -o Dir::State::status=/dev/null -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none" -o "Dir::Etc::PreferencesParts=$state/none"
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o Acquire::Languages=none -c "$scratch/no-hooks")
    "${apt[@]}" update --error-on=any && (cd "$state" && "${apt[@]}" download "${@:3}") || return
    for package in "$state"/*.deb; do dpkg-deb -x "$package" "$folder" || return; done
}
printf '#clear %s;\n' APT::Update::Pre-Invoke APT::Update::Post-Invoke APT::Update::Post-Invoke-Success APT::Default-Release >no-hooks

debian=http://deb.debian.org/debian
unpack new "$debian bookworm,$debian bookworm-updates,$debian-security bookworm-security" "${libraries[@]}" "${companions[@]}"
# Debian moves a release to its archive some time after the release's end.
unpack old "$debian bullseye" libc6 libc6-dev libgcc-10-dev ||
    unpack old "http://archive.debian.org/debian bullseye" libc6 libc6-dev libgcc-10-dev

lib=usr/lib/$triplet
find new \( -name '*.so' -o -name '*.so.*' \) -delete

# The guest links Debian 12's static glibc, and the other programs link this shared one.
cp -a old/lib* new/
cp "old/$lib"/{Scrt1.o,libc_nonshared.a} "new/$lib"
ln -s "../../../lib/$triplet/libm.so.6" "new/$lib/libm.so"
loader=$(basename old/lib/"$triplet"/ld-linux-*)
[[ ! -d new/lib64 ]] || ln -sf "../lib/$triplet/$loader" new/lib64/
echo "GROUP(/lib/$triplet/libc.so.6 /$lib/libnewer_glibc.a /$lib/libc_nonshared.a
    AS_NEEDED(/lib/$triplet/libpthread.so.0 /lib/$triplet/libdl.so.2 /lib/$triplet/$loader))" >"new/$lib/libc.so"
# GCC 12's unwinder needs glibc 2.35.
cp "old/usr/lib/gcc/$triplet/10/libgcc_eh.a" "new/usr/lib/gcc/$triplet/12"

"$triplet-g++-12" -c -O2 -fPIE -fvisibility=hidden -fno-exceptions -Wall -Werror -Wno-attribute-alias \
    -isystem "new/usr/include/$triplet" -isystem new/usr/include "$sources"/*.cpp
"$triplet-ar" rcs "new/$lib/libnewer_glibc.a" newer_glibc.o
"$triplet-ar" d "new/$lib/libssh.a" gssapi.c.o
"$triplet-ar" rs "new/$lib/libssh.a" no_kerberos.o

mkdir new/licences
cp -rL new/usr/share/common-licenses new/licences/
for library in "${libraries[@]}"; do
    cp -L "new/usr/share/doc/$library/copyright" "new/licences/$library"
    # shellcheck disable=SC2016 # dpkg-deb expands it
    dpkg-deb --show --showformat '${Package}: ${source:Package} ${source:Version}\n' "apt-new/${library}_"*.deb
done >new/licences/VERSIONS
# shellcheck disable=SC2016
dpkg-deb --show --showformat '${Package}: ${source:Package} ${source:Version}\n' apt-old/libgcc-10-dev_*.deb >>new/licences/VERSIONS
mv new "$sysroot"
