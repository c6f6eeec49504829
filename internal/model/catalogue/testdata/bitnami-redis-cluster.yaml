objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 6, template: {spec: {containers: [{name: main, env: [{name: REDIS_AOF_ENABLED, value: "yes"}, {name: REDIS_NODES}]}]}}}
  - {name: dev, like: a, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 3}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
roles:
  a-bitnami-redis-cluster: [a]
  dev-bitnami-redis-cluster: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 4}, refused: hash slots}
  - {why: a confirmed step down, to: a, spec: {replicas: 4}, confirm: "6-to-4"}
  - {why: a step up, to: a, spec: {replicas: 8}}
  - {why: an autoscaler, to: a, spec: {replicas: 7}, autoscaler: true, refused: hash slots}
