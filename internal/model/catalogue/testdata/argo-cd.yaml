objects:
  - name: a
    labels: {app.kubernetes.io/component: application-controller, app.kubernetes.io/part-of: argocd, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: ARGOCD_CONTROLLER_REPLICAS, value: "3"}]}]}}}
  - {name: paused, like: a, labels: {app.kubernetes.io/instance: paused}, spec: {replicas: 0}}
  - {name: dynamic, like: a, labels: {app.kubernetes.io/instance: dynamic}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
roles:
  a-argocd-controller: [a]
  paused-argocd-controller: [paused]
writes:
  - {why: a shard is left without a controller, to: a, spec: {replicas: 2}, refused: never synced}
  - {why: a controller without a shard, to: a, spec: {replicas: 4}, refused: in the same edit}
  - {why: Helm changes both, to: a, spec: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: ARGOCD_CONTROLLER_REPLICAS, value: "2"}]}]}}}}
  - {why: a pause, to: a, spec: {replicas: 0}}
  - {why: the end of a pause, to: paused, spec: {replicas: 3}}
  - {why: too few after a pause, to: paused, spec: {replicas: 1}, refused: never synced}
