objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: nats, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, selector: {matchLabels: {app: a}}, template: {spec: {containers: [{name: nats, ports: [{name: monitor, containerPort: 8222}]}]}}, volumeClaimTemplates: [{metadata: {name: a-nats-js}}]}
  - {name: dev, like: a, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: default, like: dev, labels: {app.kubernetes.io/instance: default}, spec: {volumeClaimTemplates: null}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}
roles:
  a-nats-jetstream: [a]
  dev-nats-jetstream: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 1}, refused: removed as a peer}
  - {why: a confirmed step down, to: a, spec: {replicas: 1}, confirm: "3-to-1"}
  - {why: a step up, to: a, spec: {replicas: 5}}
  - {why: an autoscaler steps up, to: a, spec: {replicas: 4}, autoscaler: true}
  - {why: the peer has been removed, to: a, spec: {replicas: 2}, answer: '{"meta_cluster": {"leader": "a-1", "replicas": [{"name": "a-0"}]}}'}
  - {why: another peer has been removed, to: a, spec: {replicas: 2}, answer: '{"meta_cluster": {"leader": "a-2", "replicas": [{"name": "a-0"}]}}', refused: removed as peers}
  - {why: the probe is blocked, to: a, spec: {replicas: 2}, answer: blocked, refused: confirm-scale=3-to-2}
  - {why: a confirmation gets past a blocked probe, to: a, spec: {replicas: 2}, answer: blocked, confirm: 3-to-2}
