#!/usr/bin/env bash
# make release: builds all that a release holds into dist, and sends nothing anywhere.
set -euo pipefail
cd "$(dirname "$0")/../.."
. artifacts/release/tools.sh

[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || fail "VERSION is \"$VERSION\", and must be a version such as 0.3.0."
[[ $REGISTRY =~ ^[a-z0-9.-]+(:[0-9]+)?(/[a-z0-9._-]+)*$ ]] || fail "REGISTRY is \"$REGISTRY\", and must be a host with an optional path, such as registry.example/team."
[ -z "$(git status --porcelain)" ] || fail "A release is made from a commit, and git status shows changes."
rm -rf dist
mkdir dist
# The key comes first, so that a wrong password is not found out after the builds.
[ -z "$KEY" ] || cosign public-key --key "$KEY" --outfile dist/cosign.pub

# A snapshot needs no tag, and is not uploaded.
export DOWNLOADS=${DOWNLOADS:-https://github.com/plimsoll-io/plimsoll/releases/download/v$VERSION}
goreleaser release --snapshot --parallelism 1 --timeout 2h
mv dist/build/*.{tar.gz,zip,spdx.json} dist
mv dist/build/krew/plimsoll.yaml dist/krew-plimsoll.yaml

digest=$(go run ./test/cmd/image -tag "$REGISTRY/plimsoll:$VERSION" -output dist/image.tar dist/build/server_linux_*/plimsoll)
cp -R artifacts/chart dist/build/chart
sed "s|^  repository: plimsoll\$|  repository: $REGISTRY/plimsoll|" artifacts/chart/values.yaml >dist/build/chart/values.yaml
printf 'annotations:\n  plimsoll.io/image-digest: %s\n' "$digest" >>dist/build/chart/Chart.yaml
helm package dist/build/chart --version "$VERSION" --app-version "$VERSION" --destination dist
{
	cat artifacts/manifest/namespace.yaml
	helm template plimsoll "dist/plimsoll-$VERSION.tgz" --namespace plimsoll-system --kube-version 1.37.0
} >dist/plimsoll.yaml

if [ -z "$KEY" ]; then
	echo "There is no KEY, so this release is signed with a key that is thrown away, and cannot be published."
	export COSIGN_PASSWORD=''
	KEY=dist/build/trial.key
	cosign generate-key-pair --output-key-prefix dist/build/trial
	mv dist/build/trial.pub dist/cosign.pub
fi
(cd dist && find . -maxdepth 1 -type f | cut -c 3- | sort | xargs shasum -a 256 >build/checksums.txt && mv build/checksums.txt .)
sign sign-blob --bundle dist/checksums.txt.sigstore.json dist/checksums.txt
rm -f dist/build/trial.key
