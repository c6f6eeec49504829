objects:
  - name: a-controller
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: controller-eligible, app.kubernetes.io/part-of: kafka, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}]}]}}}
  - {name: a-broker, like: a-controller, labels: {app.kubernetes.io/component: broker}}
  - {name: dev-controller, like: a-controller, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: other-chart, like: a-broker, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
roles:
  a-bitnami-kafka-controller: [a-controller]
  a-bitnami-kafka-broker: [a-broker]
  dev-bitnami-kafka-controller: [dev-controller]
writes:
  - {why: a step down, to: a-controller, spec: {replicas: 1}, refused: metadata quorum}
  - {why: a confirmed step down, to: a-controller, spec: {replicas: 1}, confirm: "3-to-1"}
  - {why: a step up, to: a-controller, spec: {replicas: 5}}
  - {why: a step down, to: a-broker, spec: {replicas: 2}, refused: reassign}
  - {why: a confirmed step down, to: a-broker, spec: {replicas: 2}, confirm: "3-to-2"}
  - {why: a step up, to: a-broker, spec: {replicas: 5}}
  - {why: an HPA removes a broker, to: a-broker, spec: {replicas: 2}, autoscaler: true, refused: reassign}
  - {why: the chart's HPA raises it to its minimum, to: dev-controller, spec: {replicas: 3}, autoscaler: true}
  - {why: an HPA adds a broker, to: a-broker, spec: {replicas: 4}, autoscaler: true}
