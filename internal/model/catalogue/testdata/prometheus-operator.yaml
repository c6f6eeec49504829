objects:
  - {name: a, kind: Alertmanager, spec: {replicas: 3}}
  - {name: alertmanager-a, owner: a, spec: {replicas: 3}}
  - {name: dev, kind: Alertmanager, spec: {}}
  - {name: ignored, like: a, labels: {plimsoll.io/ignore: ""}}
roles:
  a-alertmanager: [alertmanager-a]
  dev-alertmanager: [alertmanager-dev]
writes:
  - {why: one stays, to: a, spec: {replicas: 1}}
  - {why: none stays, to: a, spec: {replicas: 0}, refused: no alert is sent}
  - {why: that is confirmed, to: a, spec: {replicas: 0}, confirm: 3-to-0}
