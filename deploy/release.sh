#!/usr/bin/env bash
# Builds the release archives and their checksums: deploy/release.sh VERSION [FOLDER [OS/ARCH...]]
set -euo pipefail
version=${1:?give a version, such as v0.1.0}
mkdir -p "${2:-dist}"
out=$(cd "${2:-dist}" && pwd)
targets=("${@:3}")
[ ${#targets[@]} -gt 0 ] || targets=({linux,darwin,windows}/{amd64,arm64})
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for target in "${targets[@]}"; do
  name="unirealtime_${version}_${target/\//_}"
  mkdir "$work/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} \
    go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$name/" ./cmd/unirealtime
  git archive HEAD LICENSE README.md CHANGELOG.md docs deploy examples | tar -x -C "$work/$name"
  if [[ $target == windows/* ]]; then
    (cd "$work" && zip -qr - "$name") >"$out/$name.zip"
  else
    tar -C "$work" -czf "$out/$name.tar.gz" "$name"
  fi
done
(cd "$out" && sha256sum "unirealtime_${version}_"* >SHA256SUMS && cat SHA256SUMS)
