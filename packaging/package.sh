#!/usr/bin/env bash
# package.sh BUILD OUTPUT [deb] [tarball]: packs what `cmake --install BUILD` lays down, and prints each file's path.
# It needs no root, but dpkg's records of where the libraries came from.
set -euo pipefail
shopt -s inherit_errexit
umask 022
export LC_ALL=C
HERE=$(dirname "$(readlink -f "$0")")

die() {
    printf 'package: %s\n' "$*" >&2
    exit 1
}

# Takes the prefix, and the folder that stands for /.
install_files() {
    DESTDIR=$2 cmake --install "$BUILD" --prefix "$1" --strip >/dev/null
    [[ -e $2$1/share/doc/dredge/licences/chart.js ]] ||
        die "the licence of Chart.js is missing: configure $BUILD with -DCHART_JS_LICENCE=FILE"
}

# dpkg knows a file by its name under either /lib or /usr/lib.
package_of() {
    local file owner
    file=$(readlink -f "$1")
    owner=$(dpkg-query --search "$file" 2>/dev/null || dpkg-query --search "${file#/usr}" 2>/dev/null) || return
    echo "${owner%%: *}"
}

source_of() { dpkg-query --show --showformat="\${source:Package} (= \${source:Version})" "$1"; }

write_copyright() {
    cat <<'TEXT'
Copyright: the dredge contributors

dredge is licensed under the Apache License 2.0, which is in
/usr/share/common-licenses/Apache-2.0. The program embeds Chart.js:

TEXT
    cat "$1"
}

make_deb() {
    local root=$WORK/deb/debian/dredge
    local docs=$root/usr/share/doc/dredge chart built_using=''
    install_files /usr "$root"
    # Where Debian 12 wants them.
    mkdir -p "$root"/{DEBIAN,lib}
    mv "$root/usr/lib/systemd" "$root/lib"
    mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
    write_copyright "$docs/licences/chart.js" >"$docs/copyright"
    rm -r "$docs/licences"
    ln -sf ../../common-licenses/Apache-2.0 "$docs/LICENSE"
    install -D -m 644 "$root/usr/share/dredge/dredge.yaml" "$root/etc/dredge/dredge.yaml"
    install -m 755 "$HERE"/deb/{postinst,prerm,postrm} "$root/DEBIAN"
    echo /etc/dredge/dredge.yaml >"$root/DEBIAN/conffiles"

    local maintainer="${DEBFULLNAME:-dredge packagers} <${DEBEMAIL:-packagers@dredge.invalid}>"
    printf 'dredge (%s) unstable; urgency=medium\n\n  * Built from the sources of this version.\n\n -- %s  %s\n' \
        "$VERSION" "$maintainer" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" | tee "$root/../changelog" >"$docs/changelog"
    gzip -9n "$docs/changelog" "$root/usr/share/man/man1/dredge.1"
    (cd "$root" && find lib usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

    if chart=$(package_of "$(sed -n 's/^CHART_JS:[A-Z]*=//p' "$BUILD/CMakeCache.txt")"); then
        built_using=$(source_of "$chart")
    fi
    cp "$HERE/deb/control" "$root/.."
    env -C "$WORK/deb" dpkg-shlibdeps "$root/usr/bin/dredge"
    env -C "$WORK/deb" dpkg-gencontrol -P"$root" -DMaintainer="$maintainer" -Vdredge:Built-Using="$built_using"
    local file
    file=$OUTPUT/dredge_${VERSION}_$(dpkg --print-architecture).deb
    dpkg-deb --root-owner-group --build "$root" "$file" >/dev/null
    echo "$file"
}

# Copies every library but glibc's, which must match the host's loader and its name service modules.
bundle_libraries() {
    local root=$1 name path package libraries
    local licences=$root/share/doc/dredge/licences
    mkdir "$root/lib/dredge"
    libraries=$(env -u LD_LIBRARY_PATH ldd "$root/bin/dredge")
    while read -r name _ path _; do
        package=$(package_of "$path") || die "no Debian package has $name ($path), so its licence is unknown"
        [[ ${package%:*} == libc6 ]] && continue
        install -m 644 "$path" "$root/lib/dredge/$name"
        install -m 644 "/usr/share/doc/${package%:*}/copyright" "$licences/${package%:*}"
        printf '%s\t%s\t%s\n' "$name" "${package%:*}" "$(source_of "$package")"
    done < <(grep ' => ' <<<"$libraries" | sort)
    cp -rL /usr/share/common-licenses "$licences"
    # An RPATH, unlike a RUNPATH, also serves the libraries' own needs, and comes before $LD_LIBRARY_PATH.
    patchelf --force-rpath --set-rpath "\$ORIGIN/../lib/dredge" "$root/bin/dredge"
}

make_tarball() {
    local name glibc libraries
    name=dredge-$VERSION-linux-$(uname -m)
    local root=$WORK/$name
    install_files /opt/dredge "$WORK/tarball"
    mv "$WORK/tarball/opt/dredge" "$root"
    libraries=$(bundle_libraries "$root")
    glibc=$(objdump -p "$root/bin/dredge" "$root"/lib/dredge/* | grep -oP ' GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
    cat >"$root/README" <<TEXT
dredge $VERSION. Run bin/dredge from wherever this folder lies; it needs glibc $glibc or later, and no other library.
The manual starts at share/doc/dredge/README.md.

lib/dredge holds unchanged libraries of the system that built it, which you may replace. Their licences, and that of
the embedded Chart.js, are in share/doc/dredge/licences, with the texts they refer to in common-licenses there.
Each library, its Debian package and its source package:

$libraries
TEXT
    tar -C "$WORK" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
        -czf "$OUTPUT/$name.tar.gz" "$name"
    echo "$OUTPUT/$name.tar.gz"
}

(($# >= 2)) || die "usage: package.sh BUILD OUTPUT [deb] [tarball]"
BUILD=$(realpath -e "$1") OUTPUT=$(realpath -m "$2") KINDS=("${@:3}")
((${#KINDS[@]})) || KINDS=(deb tarball)
for kind in "${KINDS[@]}"; do
    [[ $kind == deb || $kind == tarball ]] || die "there is no package \"$kind\": choose deb or tarball"
done
VERSION=$("$BUILD/dredge" --version)
VERSION=${VERSION#dredge }
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$HERE" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
mkdir -p "$OUTPUT"
for kind in "${KINDS[@]}"; do "make_$kind"; done
