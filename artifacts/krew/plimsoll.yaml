# A template for krew-release-bot. Each archive holds kubectl-plimsoll and LICENSE.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: plimsoll
spec:
  version: {{ .TagName }}
  homepage: https://github.com/plimsoll-io/plimsoll
  shortDescription: See and check the replica bounds of products
  description: |
    Shows Plimsoll's roles with their counts and bounds, explains what a request
    would be granted, moves autoscalers over to Scalers, and lints manifests.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      {{ addURIAndSha "https://github.com/plimsoll-io/plimsoll/releases/download/{{ .TagName }}/kubectl-plimsoll_linux_amd64.tar.gz" .TagName | indent 6 }}
      bin: kubectl-plimsoll
    - selector:
        matchLabels: {os: linux, arch: arm64}
      {{ addURIAndSha "https://github.com/plimsoll-io/plimsoll/releases/download/{{ .TagName }}/kubectl-plimsoll_linux_arm64.tar.gz" .TagName | indent 6 }}
      bin: kubectl-plimsoll
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      {{ addURIAndSha "https://github.com/plimsoll-io/plimsoll/releases/download/{{ .TagName }}/kubectl-plimsoll_darwin_arm64.tar.gz" .TagName | indent 6 }}
      bin: kubectl-plimsoll
