product: Loki
installer: The charts loki of Grafana and of grafana-community
version: 7.3.0 and 18.11.0
refuses: An unconfirmed step down of ingesters, or only of several at once if they flush as they stop; a second compactor; scaling the backend to 0
ranAgainst: manifests
templates:
  # Only Grafana's chart has the label part-of on the StatefulSet.
  - name: loki-ingester
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/part-of: memberlist
            matchExpressions:
              - &ingester {key: app.kubernetes.io/component, operator: In, values: [write, ingester, single-binary]}
              # Grafana's rollout-operator prepares these for a step down by itself.
              - &unprepared {key: grafana.com/prepare-downscale, operator: NotIn, values: ["true"]}
          # The chart adds such a hook with write.autoscaling. A flush_on_shutdown in Loki's
          # configuration file cannot be seen from here.
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?args.orValue([]).exists(a, a.startsWith('-config.file=/etc/loki/'))) &&
            !workload.spec.template.spec.containers.exists(c,
            c.?lifecycle.?preStop.?httpGet.?path.orValue('').contains('shutdown') ||
            c.?args.orValue([]).exists(a, a.matches('^--?ingester[.]flush-on-shutdown(=true)?$')))
        autoscaling: Allowed
        explanation: An ingester that goes leaves its latest logs in a WAL that nothing replays, so call /ingester/shutdown?flush=true first.
        scaleDown: {allow: Confirmed}
  # The community's chart sets flush_on_shutdown in that file by default.
  - name: loki-flushing-ingester
    spec:
      role:
        workloads:
          selector:
            matchExpressions: [*ingester, *unprepared, {key: app.kubernetes.io/part-of, operator: DoesNotExist}]
          match: &loki workload.spec.template.spec.containers.exists(c, c.?args.orValue([]).exists(a, a.startsWith('-config.file=/etc/loki/')))
        autoscaling: Exempt
        explanation: Each line is written to three ingesters and needs two of them, so let one at a time flush and leave.
        scaleDown: {maxStep: 1}
  - name: loki-compactor
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: compactor
          match: *loki
        autoscaling: Forbidden
        explanation: Loki's compactor must run as a single instance.
        groupRules:
          - {match: "true", hardLimit: 1}
  - name: loki-backend
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: backend
          match: *loki
        autoscaling: Allowed
        explanation: The backend runs the query scheduler, the index gateway, the ruler and the compactor.
        scaleDown:
          onlyIf:
            - {rule: step.to > 0, message: "With no backend, no query is answered and no alert is evaluated."}
