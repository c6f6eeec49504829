objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: mongodb, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: MONGODB_PORT_NUMBER}, {name: MONGODB_REPLICA_SET_NAME, value: "rs0"}]}]}}}
  - {name: a-arbiter, like: a, labels: {app.kubernetes.io/component: arbiter}, spec: {replicas: 1}}
  - name: alone
    like: a
    labels: {app.kubernetes.io/instance: alone}
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: MONGODB_PORT_NUMBER}]}]}}}
  - {name: default, like: alone, kind: Deployment, labels: {app.kubernetes.io/instance: default}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
roles:
  a-bitnami-mongodb-replica-set: [a, a-arbiter]
  alone-bitnami-mongodb-replica-set: [alone]
  default-bitnami-mongodb-standalone: [default]
writes:
  - {why: a step down, to: a, spec: {replicas: 1}, refused: rs.remove}
  - {why: a confirmed step down, to: a, spec: {replicas: 1}, confirm: "2-to-1"}
  - {why: a step up, to: a, spec: {replicas: 4}}
  - {why: a second arbiter, to: a-arbiter, spec: {replicas: 2}, refused: two arbiters}
  - {why: a second standalone pod, to: alone, spec: {replicas: 2}, refused: do not replicate}
  - {why: a second standalone pod of a Deployment, to: default, spec: {replicas: 2}, refused: do not replicate}
  - {why: a standalone Deployment is stopped, to: default, spec: {replicas: 0}}
