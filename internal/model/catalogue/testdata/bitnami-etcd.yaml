objects:
  - name: a
    labels: {app.kubernetes.io/name: etcd, app.kubernetes.io/component: etcd, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0,m1=http://m1,m2=http://m2"}]}]}}}
  - name: default
    like: a
    labels: {app.kubernetes.io/instance: default}
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0"}]}]}}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
  - {name: stopped, like: default, labels: {app.kubernetes.io/instance: stopped}, spec: {replicas: 0}}
roles:
  stopped-bitnami-etcd: [stopped]
  a-bitnami-etcd: [a]
  default-bitnami-etcd: [default]
writes:
  - {why: a stop, to: a, spec: {replicas: 0}, refused: first confirm the step to 0}
  - {why: a confirmed stop, to: a, spec: {replicas: 0}, confirm: 3-to-0}
  - {why: another step on that confirmation, to: a, spec: {replicas: 1}, confirm: 3-to-0, refused: only if a person confirms it}
  - {why: kubectl scale down, to: a, spec: {replicas: 2}, refused: replicaCount}
  - {why: kubectl scale up, to: a, spec: {replicas: 5}, refused: replicaCount}
  - why: Helm shrinks it, perhaps without its hook
    to: a
    refused: only if a person confirms it
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0"}]}]}}}
  - why: Helm shrinks it, confirmed
    to: a
    confirm: 3-to-1
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0"}]}]}}}
  - why: Helm grows it
    to: default
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0,m1=http://m1,m2=http://m2"}]}]}}}
