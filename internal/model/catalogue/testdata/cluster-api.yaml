objects:
  - {name: a, kind: KubeadmControlPlane, spec: {replicas: 3}}
  - {name: dev, like: a, spec: {replicas: 1}}
  - {name: workers, kind: MachineDeployment, spec: {replicas: 40}}
  - {name: plain, kind: Cluster, spec: {}}
  - {name: classy, kind: Cluster, spec: {topology: {controlPlane: {replicas: 3}}}}
  - {name: classy-cp, like: a, labels: {topology.cluster.x-k8s.io/owned: ""}}
roles:
  a-capi-control-plane: [a]
  dev-capi-control-plane: [dev]
  classy-capi-topology-control-plane: [classy-control-plane]
  workers-capi-machines: [workers]
writes:
  - {why: a control plane goes to one, to: a, spec: {replicas: 1}, refused: loses its API}
  - {why: that is confirmed, to: a, spec: {replicas: 1}, confirm: 3-to-1}
  - {why: a topology goes to one, to: classy, spec: {topology: {controlPlane: {replicas: 1}}}, refused: loses its API}
  - {why: the topology's controller follows, to: classy-cp, spec: {replicas: 1}}
  - {why: a dropped count falls to its default, to: workers, spec: {replicas: 1}, refused: without replicas}
  - {why: the cluster autoscaler, to: workers, spec: {replicas: 1}, viaScale: true}
