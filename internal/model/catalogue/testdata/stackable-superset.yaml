objects:
  - {name: a, kind: SupersetCluster, labels: {app.kubernetes.io/instance: shop}, spec: {beat: {roleGroups: {default: {replicas: 1}}}, workers: {roleGroups: {default: {replicas: 3}}}}}
  - name: a-beat-default
    kind: Deployment
    owner: a
    labels: {app.kubernetes.io/name: superset, app.kubernetes.io/component: beat, app.kubernetes.io/instance: a, stackable.tech/vendor: Stackable}
    spec: {replicas: 1}
  - name: a-worker-default
    kind: Deployment
    owner: a
    labels: {app.kubernetes.io/name: superset, app.kubernetes.io/component: worker, app.kubernetes.io/instance: a, stackable.tech/vendor: Stackable}
    spec: {replicas: 3}
  - {name: dev, kind: SupersetCluster, labels: {app.kubernetes.io/instance: shop}, spec: {beat: {roleGroups: {default: {replicas: 1}}}, workers: {roleGroups: {default: {replicas: 1}}}}}
  - {name: dev-beat-default, like: a-beat-default, owner: dev, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: dev-worker-default, like: a-worker-default, owner: dev, labels: {app.kubernetes.io/instance: dev}, spec: {replicas: 1}}
  - {name: other-chart, kind: Deployment, labels: {app.kubernetes.io/name: superset, app.kubernetes.io/component: beat, app.kubernetes.io/instance: a}, spec: {replicas: 2}}
roles:
  a-superset-beat: [a-beat-default]
  a-superset-beat-count: [a-beat-count-default]
  a-superset-worker: [a-worker-default]
  dev-superset-beat: [dev-beat-default]
  dev-superset-beat-count: [dev-beat-count-default]
  dev-superset-worker: [dev-worker-default]
writes:
  - {why: an edit to 2, to: a, spec: {beat: {roleGroups: {default: {replicas: 2}}}}, refused: every report twice}
  - {why: a second role group, to: a, spec: {beat: {roleGroups: {second: {replicas: 1}}}}, refused: every report twice}
  - {why: a renamed role group, to: a, spec: {beat: {roleGroups: {default: null, new: {replicas: 1}}}}, refused: remove them first}
  - {why: kubectl scale, to: a-beat-default, spec: {replicas: 2}, refused: every report twice}
  - {why: no workers, to: a-worker-default, spec: {replicas: 0}, autoscaler: true}
  - why: an autoscaler wakes a stopped worker
    given: [{to: a, spec: {clusterConfig: {clusterOperation: {stopped: true}}}}, {to: a-worker-default, spec: {replicas: 0}}]
    to: a-worker-default
    spec: {replicas: 1}
    autoscaler: true
    refused: stop
  - {why: the operator stops it, given: [{to: a, spec: {clusterConfig: {clusterOperation: {stopped: true}}}}], to: a-beat-default, spec: {replicas: 0}}
