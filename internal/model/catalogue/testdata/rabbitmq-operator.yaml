objects:
  - {name: a, kind: RabbitmqCluster, labels: {app.kubernetes.io/instance: shop}, spec: {replicas: 3}}
  - {name: a-server, owner: a, labels: {app.kubernetes.io/name: a}, spec: {replicas: 3}}
  - {name: default, like: a, spec: {replicas: null}}
  - {name: other-chart, labels: {app.kubernetes.io/name: rabbitmq}, spec: {replicas: 3}}
roles:
  a-rabbitmq-server: [a-server]
  default-rabbitmq-server: [default-server]
writes:
  - {why: a step down, to: a, spec: {replicas: 0}, refused: cannot remove a node}
  - {why: a confirmed step down, to: a, spec: {replicas: 0}, confirm: "3-to-0"}
  - {why: a step up, to: a, spec: {replicas: 5}}
  - {why: one node of three, to: a, spec: {replicas: 1}, refused: cannot remove a node}
  - {why: the same confirmed, to: a, spec: {replicas: 1}, confirm: 3-to-1, refused: floor of 3}
  - {why: kubectl scale, to: a-server, spec: {replicas: 1}, refused: spec.replicas of RabbitmqCluster a}
  - {why: the operator stops it, given: [{to: a, spec: {replicas: 0}}], to: a-server, spec: {replicas: 0}}
  - {why: it starts again, given: [{to: a, spec: {replicas: 0}}], to: a, spec: {replicas: 3}}
