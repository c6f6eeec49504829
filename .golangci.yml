version: "2"
run:
  build-tags: [e2e, pods, probes, upgrade, soak, bench, monitoring, manual, release]
  timeout: 30m
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/plimsoll-io/plimsoll]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, gocognit, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    # A test's closures count as nesting, so its score says little.
    rules: [{path: _test\.go, linters: [gocognit]}]
  settings:
    gocognit:
      min-complexity: 30
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Folders are the layers, and imports point down. Each rule lists what a layer may import of
    # this module, or what it must do without.
    depguard:
      rules:
        apis:
          files: ["**/pkg/apis/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/, github.com/plimsoll-io/plimsoll/pkg/apis/]
        constraints:
          files: ["**/pkg/constraints/**", "!$test"]
          list-mode: strict
          allow: [cmp$, fmt$, math$, slices$, sort$, strings$, time$, github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll]
        planner:
          files: ["**/internal/model/planner/**", "!$test"]
          list-mode: strict
          allow: [cmp$, fmt$, maps$, slices$, github.com/plimsoll-io/plimsoll/pkg/constraints]
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow: [&apis github.com/plimsoll-io/plimsoll/pkg/apis, &constraints github.com/plimsoll-io/plimsoll/pkg/constraints,
            &model github.com/plimsoll-io/plimsoll/internal/model]
          deny:
            - &up {pkg: github.com/plimsoll-io/plimsoll, desc: imports point down the layers of docs/contributing.md}
            - {pkg: k8s.io/client-go, desc: &pure the model does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *pure}
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          allow: [*apis, *constraints, *model, &cluster github.com/plimsoll-io/plimsoll/internal/cluster]
          deny: [*up]
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          allow: [*apis, *constraints, *model, *cluster]
          deny: [*up]
        scale:
          files: ["**/pkg/scale/**", "!$test"]
          list-mode: lax
          allow: [*apis, *constraints, *model, *cluster, &report github.com/plimsoll-io/plimsoll/internal/report]
          deny: [*up]
        ways-in:
          files: ["**/pkg/registry/**", "**/internal/guard/**", "**/internal/controller/**", "!$test"]
          list-mode: lax
          allow: [*apis, *constraints, *model, *cluster, *report, github.com/plimsoll-io/plimsoll/pkg/scale]
          deny: [*up]
        plugin:
          files: ["**/internal/plugin/**", "!$test"]
          list-mode: lax
          allow: [*apis, *constraints, *model, github.com/plimsoll-io/plimsoll/internal/cluster/discover,
            github.com/plimsoll-io/plimsoll/internal/cluster/ask, github.com/plimsoll-io/plimsoll/artifacts,
            github.com/plimsoll-io/plimsoll/internal/plugin, github.com/plimsoll-io/plimsoll/internal/version]
          deny: [*up]
        keda:
          files: [$all, "!$test"]
          deny:
            - {pkg: github.com/kedacore/keda, desc: it links a controller manager and registers global flags; use the types in internal/model/findings}
        product:
          files: ["**/cmd/{apiserver,kubectl-plimsoll}/**", "**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/plimsoll-io/plimsoll/test, desc: the product does not import its tests}
