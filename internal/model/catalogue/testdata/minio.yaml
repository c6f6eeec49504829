objects:
  - name: a
    labels: {app: alias, heritage: Helm, chart: alias-5.4.0, release: a}
    spec: {replicas: 16, template: {spec: {containers: [{name: alias, command: [sh, -ce, minio server /export], env: [{name: MINIO_ROOT_USER}]}]}}}
  - {name: dev, like: a, labels: {release: dev}, spec: {replicas: 4}}
  - {name: standalone, like: dev, kind: Deployment, labels: {release: standalone}, spec: {replicas: 1}}
  - {name: other-chart, like: a, labels: {release: other}, spec: {template: {spec: {containers: [{name: client, env: [{name: MINIO_ROOT_USER}]}]}}}}
roles:
  a-minio-server: [a]
  dev-minio-server: [dev]
writes:
  - {why: a step down, to: a, spec: {replicas: 8}, refused: whole pools}
  - {why: a confirmed step down, to: a, spec: {replicas: 8}, confirm: "16-to-8"}
  - {why: a step up, to: a, spec: {replicas: 18}, refused: whole pools}
  - {why: an autoscaler, to: a, spec: {replicas: 17}, autoscaler: true, refused: whole pools}
