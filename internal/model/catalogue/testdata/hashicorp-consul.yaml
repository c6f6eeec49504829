objects:
  - name: a
    labels: {app: alias, chart: alias-helm, heritage: Helm, component: server, release: a}
    spec: {replicas: 5, template: {spec: {containers: [{name: consul}]}}}
  - {name: dev, like: a, labels: {release: dev}, spec: {replicas: 1}}
  - {name: other-chart, like: a, labels: {release: other}, spec: {template: {spec: {containers: [{name: server}]}}}}
roles:
  a-consul-server: [a]
  dev-consul-server: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 3}, refused: Raft peer set}
  - {why: a confirmed step down, to: a, spec: {replicas: 3}, confirm: "5-to-3"}
  - {why: a step up, to: a, spec: {replicas: 7}}
  - {why: an autoscaler steps up, to: a, spec: {replicas: 6}, autoscaler: true}
