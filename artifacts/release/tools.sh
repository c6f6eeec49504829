# Sourced by the other scripts, at the top of the repository. It puts the tools on PATH, and
# installs them from conda-forge into the user's cache directory if they are not there.
packages=(goreleaser=2.11.2 syft=1.44.0 cosign=3.0.4 crane=0.21.6)
tools="${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll/release-tools-$(echo "${packages[@]}" | cksum | cut -d ' ' -f 1)"
if [ ! -e "$tools/installed" ]; then
	conda=$(command -v micromamba || command -v conda) || {
		echo "A release takes its tools from conda-forge, and neither micromamba nor conda is on PATH." >&2
		exit 1
	}
	"$conda" create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "${packages[@]}"
	touch "$tools/installed"
fi
helm=$(go run ./test/cmd/cluster tool helm)
PATH="$tools/bin:$(dirname "$helm"):$PATH"

fail() {
	echo "$1" >&2
	exit 1
}

# sign runs cosign's sign or sign-blob with KEY alone. Given no services, cosign tells no public log.
sign() {
	cosign signing-config create --out dist/build/no-services.json
	cosign trusted-root create --out dist/build/no-roots.json
	cosign "$1" --yes --key "$KEY" --signing-config dist/build/no-services.json --trusted-root dist/build/no-roots.json "${@:2}"
}
