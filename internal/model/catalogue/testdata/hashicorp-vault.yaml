objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: vault, env: [{name: VAULT_K8S_POD_NAME}]}]}}, volumeClaimTemplates: [{metadata: {name: data}}]}
  - {name: dev, like: a, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: external-storage, like: a, labels: {app.kubernetes.io/instance: external}, spec: {volumeClaimTemplates: [{metadata: {name: audit}}]}}
  - {name: dev-mode, like: dev, labels: {app.kubernetes.io/instance: dev-mode}, spec: {volumeClaimTemplates: null}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other, app.kubernetes.io/component: server}}
roles:
  a-vault-server: [a]
  dev-vault-server: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 1}, refused: remove-peer}
  - {why: a confirmed step down, to: a, spec: {replicas: 1}, confirm: "3-to-1"}
  - {why: a step up, to: a, spec: {replicas: 5}}
  - {why: an autoscaler steps up, to: a, spec: {replicas: 4}, autoscaler: true}
