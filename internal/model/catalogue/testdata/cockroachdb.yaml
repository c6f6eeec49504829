objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: cockroachdb, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: db}]}}}
  - {name: dev, like: a, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: operated, like: a, labels: {app.kubernetes.io/instance: other, app.kubernetes.io/component: database, app.kubernetes.io/managed-by: cockroach-operator}}
roles:
  a-cockroachdb-node: [a]
  dev-cockroachdb-node: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 2}, refused: decommission}
  - {why: a confirmed step down, to: a, spec: {replicas: 2}, confirm: "3-to-2"}
  - {why: a step up, to: a, spec: {replicas: 5}}
  - {why: an autoscaler steps up, to: a, spec: {replicas: 4}, autoscaler: true}
