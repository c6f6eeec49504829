objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: etcd, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, selector: {matchLabels: {app: a}}, template: {spec: {containers: [{name: main, ports: [{name: client, containerPort: 2379}], env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0,m1=http://m1,m2=http://m2"}]}]}}}
  - name: default
    like: a
    labels: {app.kubernetes.io/instance: default}
    spec: {replicas: 1, template: {spec: {containers: [{name: main, ports: [{name: client, containerPort: 2379}], env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0"}]}]}}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
  - {name: stopped, like: default, labels: {app.kubernetes.io/instance: stopped}, spec: {replicas: 0}}
roles:
  stopped-bitnami-etcd: [stopped]
  stopped-bitnami-etcd-stop: [stopped]
  a-bitnami-etcd-quorum: [a]
  default-bitnami-etcd-quorum: [default]
  a-bitnami-etcd: [a]
  default-bitnami-etcd: [default]
writes:
  - {why: a stop, to: a, spec: {replicas: 0}, answer: etcd_network_known_peers 3, refused: first confirm the step to 0}
  - {why: a confirmed stop, to: a, spec: {replicas: 0}, confirm: 3-to-0}
  - {why: another step on that confirmation, to: a, spec: {replicas: 1}, confirm: 3-to-0, refused: only if a person confirms it}
  - {why: kubectl scale down, to: a, spec: {replicas: 2}, answer: etcd_network_known_peers 3, refused: replicaCount}
  - {why: kubectl scale up, to: a, spec: {replicas: 5}, refused: replicaCount}
  - why: Helm shrinks it without its hook
    to: a
    answer: etcd_network_known_peers 3
    refused: the product counts 3 members
    spec: &one {replicas: 1, template: {spec: {containers: [{name: main, ports: [{name: client, containerPort: 2379}], env: [{name: BITNAMI_DEBUG}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0"}]}]}}}
  - {why: Helm shrinks it after its hook, to: a, answer: etcd_network_known_peers 1, spec: *one}
  - why: the probe is blocked
    to: a
    answer: blocked
    refused: confirm-scale=3-to-2
    spec: &two {replicas: 2, template: {spec: {containers: [{name: main, ports: [{name: client, containerPort: 2379}], env: [{name: BITNAMI_DEBUG}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0,m1=http://m1"}]}]}}}
  - {why: a confirmation gets past a blocked probe, to: a, answer: blocked, confirm: 3-to-2, spec: *two}
  - why: Helm grows it
    to: default
    spec: {replicas: 3, template: {spec: {containers: [{name: main, ports: [{name: client, containerPort: 2379}], env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ETCD_INITIAL_CLUSTER, value: "m0=http://m0,m1=http://m1,m2=http://m2"}]}]}}}
