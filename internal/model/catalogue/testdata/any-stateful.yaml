objects:
  - {name: a, labels: {app.kubernetes.io/instance: shop}, spec: {replicas: 5, volumeClaimTemplates: [{metadata: {name: data}}]}}
  - {name: b, like: a, autoscaled: true}
  - {name: no-claims, spec: {replicas: 5}}
  - {name: owned, like: a, owner: no-claims}
  - {name: ignored, like: a, labels: {plimsoll.io/ignore: "true"}}
roles:
  a-any-stateful: [a]
  b-any-stateful: [b]
writes:
  - {why: a step down, to: a, spec: {replicas: 1}, refused: confirm-scale=5-to-1}
  - {why: a confirmed step down, to: a, spec: {replicas: 1}, confirm: 5-to-1}
  - {why: a step up, to: a, spec: {replicas: 9}}
  - {why: an autoscaler steps down, to: b, spec: {replicas: 1}, autoscaler: true}
  - {why: a person steps down beside it, to: b, spec: {replicas: 1}, viaScale: true, refused: confirm-scale=5-to-1}
  - {why: it is ignored, to: a, labels: {plimsoll.io/ignore: ""}, refused: leave the role}
  - {why: that is confirmed, to: a, labels: {plimsoll.io/ignore: ""}, confirm: 5-to-0}
