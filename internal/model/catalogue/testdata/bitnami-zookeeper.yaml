objects:
  - name: a
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: zookeeper, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ZOO_SERVERS, value: "a-0.svc:2888:3888::1 a-1.svc:2888:3888::2 a-2.svc:2888:3888::3"}]}]}}}
  - name: default
    like: a
    labels: {app.kubernetes.io/instance: default}
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ZOO_SERVERS, value: "default-0.svc:2888:3888::1"}]}]}}}
  - name: stretched
    like: a
    labels: {app.kubernetes.io/instance: stretched}
    spec: {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ZOO_SERVERS, value: "stretched-0.east:2888:3888::1 stretched-0.west:2888:3888::2"}]}]}}}
  - {name: other-chart, like: a, labels: {app.kubernetes.io/instance: other}, spec: {template: {spec: {containers: [{name: main, env: []}]}}}}
roles:
  a-bitnami-zookeeper: [a]
  default-bitnami-zookeeper: [default]
  stretched-bitnami-zookeeper: [stretched]
writes:
  - {why: a stop, to: a, spec: {replicas: 0}, refused: first confirm the step to 0}
  - {why: a confirmed stop, to: a, spec: {replicas: 0}, confirm: 3-to-0}
  - {why: another step on that confirmation, to: a, spec: {replicas: 1}, confirm: 3-to-0, refused: only if a person confirms it}
  - {why: kubectl scale down, to: a, spec: {replicas: 1}, confirm: 3-to-1, refused: ZOO_SERVERS}
  - {why: kubectl scale up, to: a, spec: {replicas: 5}, refused: ZOO_SERVERS}
  - why: Helm shrinks it
    to: a
    spec: &one {replicas: 1, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ZOO_SERVERS, value: "a-0.svc:2888:3888::1"}]}]}}}
    refused: confirm-scale=3-to-1
  - {why: Helm shrinks it as confirmed, to: a, spec: *one, confirm: 3-to-1}
  - why: Helm grows it
    to: default
    spec: {replicas: 3, template: {spec: {containers: [{name: main, env: [{name: BITNAMI_DEBUG, value: "false"}, {name: ZOO_SERVERS, value: "default-0.svc:2888:3888::1 default-1.svc:2888:3888::2 default-2.svc:2888:3888::3"}]}]}}}
