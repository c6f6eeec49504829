product: Mimir
installer: Grafana's chart mimir-distributed
version: 5.8.0
refuses: An unconfirmed step down of ingesters that have no prepare-shutdown step; without zones, more than two store-gateways or Alertmanagers at once
ranAgainst: manifests
templates:
  - name: mimir-ingester
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: ingester
              app.kubernetes.io/part-of: memberlist
            matchExpressions:
              # Grafana's rollout-operator prepares these for a step down by itself.
              - {key: grafana.com/prepare-downscale, operator: NotIn, values: ["true"]}
          # The chart sets this flag on the ingesters that a migration to zones retires.
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?args.orValue([]).exists(a, a.startsWith('-config.file=/etc/mimir/'))) &&
            !workload.spec.template.spec.containers.exists(c,
            '-blocks-storage.tsdb.flush-blocks-on-shutdown=true' in c.?args.orValue([]))
        autoscaling: Allowed
        explanation: An ingester that goes does not upload its latest samples, unless /ingester/shutdown is called first.
        scaleDown: {allow: Confirmed}
  # Within one zone, any number of these two may go at once.
  - name: mimir-store-gateway
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: store-gateway
              app.kubernetes.io/part-of: memberlist
            matchExpressions: &zoneless
              - {key: zone, operator: DoesNotExist}
          match: &mimir workload.spec.template.spec.containers.exists(c, c.?args.orValue([]).exists(a, a.startsWith('-config.file=/etc/mimir/')))
        autoscaling: Allowed
        explanation: Three store-gateways load each block, so it stays available only while at most two go at once.
        scaleDown: {maxStep: 2}
  - name: mimir-alertmanager
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: alertmanager
              app.kubernetes.io/part-of: memberlist
            matchExpressions: *zoneless
          match: *mimir
        autoscaling: Allowed
        explanation: Three Alertmanagers serve each tenant, so one remains only while at most two go at once.
        scaleDown: {maxStep: 2}
