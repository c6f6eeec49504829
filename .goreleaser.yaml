# The programs of a release. artifacts/release/build.sh runs this, and makes the rest from them.
version: 2
project_name: plimsoll
dist: dist/build
snapshot:
  version_template: "{{ .Env.VERSION }}"
# No path and no time goes into a program, so the same commit and Go give the same bytes.
builds:
  - id: server
    main: ./cmd/apiserver
    binary: plimsoll
    targets: [linux_amd64_v1, linux_arm64_v8.0]
    <<: &reproducible
      env: [CGO_ENABLED=0]
      flags: [-trimpath]
      ldflags: ["-s -w -X github.com/plimsoll-io/plimsoll/internal/version.stamped=v{{ .Version }}"]
      mod_timestamp: "{{ .CommitTimestamp }}"
  - id: plugin
    main: ./cmd/kubectl-plimsoll
    binary: kubectl-plimsoll
    targets: [linux_amd64_v1, linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1]
    <<: *reproducible
archives:
  - ids: [plugin]
    name_template: kubectl-plimsoll_{{ .Os }}_{{ .Arch }}
    formats: [tar.gz]
    format_overrides: [{goos: windows, formats: [zip]}]
    builds_info: {owner: root, group: root, mode: 0755}
    files:
      - src: LICENSE
        info: {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}
sboms:
  - artifacts: binary
    documents: ["{{ .Binary }}_{{ .Os }}_{{ .Arch }}.spdx.json"]
    args: [$artifact, --output, spdx-json=$document]
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]
checksum: {disable: true}
changelog: {disable: true}
release: {disable: true}
krews:
  - name: plimsoll
    repository: {owner: kubernetes-sigs, name: krew-index}
    skip_upload: true
    homepage: https://github.com/plimsoll-io/plimsoll
    url_template: "{{ .Env.DOWNLOADS }}/{{ .ArtifactName }}"
    short_description: See and check the replica bounds of products
    description: |
      Shows what Plimsoll protects and what it has refused, explains what a request
      would be granted, scales in safe steps, and lints manifests.
