objects:
  - {name: a, kind: TrinoCluster, labels: {app.kubernetes.io/instance: shop}, spec: {coordinators: {roleGroups: {default: {replicas: 1}}}, workers: {roleGroups: {default: {replicas: 3}}}}}
  - name: a-coordinator-default
    owner: a
    labels: {app.kubernetes.io/name: trino, app.kubernetes.io/component: coordinator, app.kubernetes.io/instance: a, stackable.tech/vendor: Stackable}
    spec: {replicas: 1}
  - name: a-worker-default
    owner: a
    labels: {app.kubernetes.io/name: trino, app.kubernetes.io/component: worker, app.kubernetes.io/instance: a, stackable.tech/vendor: Stackable}
    spec: {replicas: 3}
  - {name: dev, kind: TrinoCluster, labels: {app.kubernetes.io/instance: shop}, spec: {coordinators: {roleGroups: {default: {replicas: 1}}}, workers: {roleGroups: {default: {replicas: 1}}}}}
  - {name: dev-coordinator-default, like: a-coordinator-default, owner: dev, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: dev-worker-default, like: a-worker-default, owner: dev, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: other-chart, labels: {app.kubernetes.io/name: trino, app.kubernetes.io/component: coordinator, app.kubernetes.io/instance: a}, spec: {replicas: 2}}
roles:
  a-trino-coordinator: [a-coordinator-default]
  a-trino-coordinator-count: [a-coordinator-count-default]
  a-trino-worker: [a-worker-default]
  dev-trino-coordinator: [dev-coordinator-default]
  dev-trino-coordinator-count: [dev-coordinator-count-default]
  dev-trino-worker: [dev-worker-default]
writes:
  - {why: an edit to 2, to: a, spec: {coordinators: {roleGroups: {default: {replicas: 2}}}}, refused: one coordinator}
  - {why: a second role group, to: a, spec: {coordinators: {roleGroups: {second: {replicas: 1}}}}, refused: one coordinator}
  - {why: a renamed role group, to: a, spec: {coordinators: {roleGroups: {default: null, new: {replicas: 1}}}}, refused: remove them first}
  - {why: kubectl scale, to: a-coordinator-default, spec: {replicas: 2}, refused: one coordinator}
  - {why: no workers, to: a-worker-default, spec: {replicas: 0}, autoscaler: true}
  - {why: the operator stops it, given: [{to: a, spec: {clusterOperation: {stopped: true}}}], to: a-coordinator-default, spec: {replicas: 0}}
