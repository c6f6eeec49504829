#!/usr/bin/env bash
# make publish: pushes the image and the chart in dist to REGISTRY, and signs both there.
set -euo pipefail
cd "$(dirname "$0")/../.."
. artifacts/release/tools.sh

chart=dist/plimsoll-$VERSION.tgz
[ -f "$chart" ] || fail "There is no $chart. Run make release with the same VERSION, REGISTRY and KEY first."
[ -n "$KEY" ] || fail "KEY is empty. Make one with cosign generate-key-pair, and give it to make release too."
cosign public-key --key "$KEY" | cmp -s - dist/cosign.pub || fail "The release in dist was signed with another KEY."
image=$(sed -n 's|^ *image: "\(.*\)"$|\1|p' dist/plimsoll.yaml | sort -u)
[[ $image == "$REGISTRY/plimsoll@"* ]] || fail "The chart in dist names $image, so it was made for another REGISTRY than $REGISTRY."

# crane and cosign speak plain HTTP to a registry on loopback by themselves.
plain=false
[[ ! $REGISTRY =~ ^(localhost|127\.0\.0\.1)[:/] ]] || plain=true

mkdir -p dist/build/image
tar -xf dist/image.tar -C dist/build/image
pushed=$(crane push dist/build/image "$REGISTRY/plimsoll:$VERSION")
[ "$pushed" = "$image" ] || fail "The registry has $pushed, and the chart names $image."
sign sign "$image"
helm push "$chart" "oci://$REGISTRY/charts" --plain-http=$plain
sign sign "$REGISTRY/charts/plimsoll@$(crane digest "$REGISTRY/charts/plimsoll:$VERSION")"
