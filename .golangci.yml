version: "2"
run:
  build-tags: [e2e, soak, bench, monitoring]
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
  enable: [bodyclose, copyloopvar, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cmd -> registry, controllers, guard -> scale -> constraints.
    depguard:
      rules:
        apis:
          files: ["**/pkg/apis/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/]
        constraints:
          files: ["**/pkg/constraints/**", "!$test"]
          list-mode: strict
          allow: [cmp$, fmt$, math$, slices$, strings$]
        planner:
          files: ["**/internal/planner/**", "!$test"]
          list-mode: strict
          allow: [cmp$, fmt$, maps$, slices$, github.com/plimsoll-io/plimsoll/pkg/constraints]
        below-the-controllers:
          files:
            - "**/pkg/scale/**"
            - "**/internal/{bounds,events,expression,findings,host,inventory,records,refusals,telemetry,workloads}/**"
          deny:
            - {pkg: github.com/plimsoll-io/plimsoll/pkg/registry, desc: &up imports run from the registry and the controllers down}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/autoscalers, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/guard, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/moves, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/plugin, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/roles, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/scalers, desc: *up}
            - {pkg: github.com/plimsoll-io/plimsoll/internal/templates, desc: *up}
        keda:
          files: [$all, "!**/internal/findings/keda.go"]
          deny:
            - {pkg: github.com/kedacore/keda, desc: it registers global flags and metrics; go through internal/findings}
        product:
          files: ["**/cmd/{apiserver,kubectl-plimsoll}/**", "**/pkg/**", "**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/plimsoll-io/plimsoll/test, desc: the product does not import its tests}
