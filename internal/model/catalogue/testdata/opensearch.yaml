objects:
  - name: a
    labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}], template: {spec: {containers: [{name: main, env: [{name: OPENSEARCH_JAVA_OPTS}]}]}}}
  - {name: dev, like: a, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
  - {name: ingest, like: a, spec: {template: {spec: {containers: [{name: main, env: [{name: OPENSEARCH_JAVA_OPTS}, {name: node.roles, value: "ingest,"}]}]}}}}
roles:
  a-opensearch-chart: [a]
  dev-opensearch-chart: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 2}, refused: voting_config_exclusions}
  - {why: a confirmed step down, to: a, spec: {replicas: 2}, confirm: 3-to-2}
  - {why: an autoscaler steps up, to: a, spec: {replicas: 5}, autoscaler: true}
