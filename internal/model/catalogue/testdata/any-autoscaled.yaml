objects:
  - {name: a, kind: Deployment, spec: {replicas: 40}, autoscaled: true}
  - {name: b, like: a, autoscaled: true}
  - {name: by-hand, like: a}
  - {name: owned, like: a, owner: by-hand, autoscaled: true}
  - {name: set, spec: {replicas: 40}, autoscaled: true}
  - {name: claims, like: set, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}, autoscaled: true}
roles:
  a-any-autoscaled: [a]
  b-any-autoscaled: [b]
  set-any-autoscaled-statefulset: [set]
writes:
  - {why: a deploy resets it, to: a, spec: {replicas: 2}, refused: granted 40}
  - {why: a deploy drops it, to: set, spec: {replicas: null}, refused: remove replicas}
  - {why: that is confirmed, to: a, spec: {replicas: 2}, confirm: 40-to-2}
  - {why: a pause, to: a, spec: {replicas: 0}}
  - {why: kubectl scale, to: a, spec: {replicas: 2}, viaScale: true}
  - {why: no autoscaler drives it, to: by-hand, spec: {replicas: 2}}
