objects:
  - name: a-write
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: write, app.kubernetes.io/part-of: memberlist, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, args: &args [-config.file=/etc/loki/config/config.yaml]}]}}}
  - {name: a-backend, like: a-write, labels: {app.kubernetes.io/component: backend}}
  - {name: dev, like: a-write, labels: {app.kubernetes.io/instance: dev, app.kubernetes.io/component: single-binary}, spec: {replicas: 1}}
  - {name: b-zone-a, like: dev, labels: {app.kubernetes.io/instance: b, app.kubernetes.io/component: ingester}}
  - {name: b-zone-b, like: b-zone-a}
  - {name: b-compactor, like: b-zone-a, labels: {app.kubernetes.io/component: compactor}}
  - name: autoscaled
    like: a-write
    labels: {app.kubernetes.io/instance: autoscaled}
    spec: {template: {spec: {containers: [{name: main, args: *args, lifecycle: {preStop: {httpGet: {path: "/ingester/shutdown?flush=true", port: 3100}}}}]}}}
  - {name: flushing, like: a-write, labels: {app.kubernetes.io/instance: flushing}, spec: {template: {spec: {containers: [{name: main, args: [-config.file=/etc/loki/config/config.yaml, -ingester.flush-on-shutdown=true]}]}}}}
  - {name: prepared, like: a-write, labels: {app.kubernetes.io/instance: prepared, grafana.com/prepare-downscale: "true"}}
  - {name: other-chart, like: b-zone-a, labels: {app.kubernetes.io/instance: other, app.kubernetes.io/name: grafana-loki, app.kubernetes.io/part-of: grafana-loki}}
  - {name: community, like: a-write, labels: {app.kubernetes.io/instance: community, app.kubernetes.io/part-of: null}}
roles:
  a-loki-backend: [a-backend]
  community-loki-flushing-ingester: [community]
  a-loki-ingester: [a-write]
  b-loki-ingester: [b-zone-a, b-zone-b]
  b-loki-compactor: [b-compactor]
  dev-loki-ingester: [dev]
writes:
  - {why: one that flushes leaves, to: community, spec: {replicas: 2}}
  - {why: two that flush leave, to: community, spec: {replicas: 1}, refused: one at a time}
  - {why: fewer backends, to: a-backend, spec: {replicas: 1}}
  - {why: no backend, to: a-backend, spec: {replicas: 0}, refused: no query is answered}
  - {why: a step down, to: a-write, spec: {replicas: 2}, refused: WAL}
  - {why: a confirmed step down, to: a-write, spec: {replicas: 2}, confirm: "3-to-2"}
  - {why: a step up, to: a-write, spec: {replicas: 5}}
  - {why: the chart's HPA, to: autoscaled, spec: {replicas: 2}, autoscaler: true}
  - {why: a second compactor, to: b-compactor, spec: {replicas: 2}, refused: single instance}
