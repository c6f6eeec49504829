product: Cluster API
installer: Its core and kubeadm providers
version: 1.14.0
refuses: An unconfirmed step down of a control plane; an unconfirmed edit that lowers a MachineDeployment, as a dropped `replicas` does
ranAgainst: manifests
kinds:
  - {use: Workload, group: controlplane.cluster.x-k8s.io, version: "*", kind: KubeadmControlPlane, resource: kubeadmcontrolplanes, replicasPath: .spec.replicas}
  - {use: Workload, group: cluster.x-k8s.io, version: "*", kind: MachineDeployment, resource: machinedeployments, replicasPath: .spec.replicas}
  - {use: Counts, group: cluster.x-k8s.io, version: "*", kind: Cluster, resource: clusters}
templates:
  - name: capi-control-plane
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: controlplane.cluster.x-k8s.io/v1beta2
          kind: KubeadmControlPlane
          # The counts of a ClusterClass's objects are set in their Cluster.
          selector: &own
            matchExpressions:
              - {key: topology.cluster.x-k8s.io/owned, operator: DoesNotExist}
        autoscaling: Exempt
        explanation: &why A control plane of fewer than three machines loses its API, and its etcd, with the next machine that fails.
        scaleDown: {allow: Confirmed}
  - name: capi-topology-control-plane
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: cluster.x-k8s.io/v1beta2
          kind: Cluster
          selector:
            matchExpressions:
              - {key: plimsoll.io/ignore, operator: DoesNotExist}
          counts: {path: .spec.topology.controlPlane.replicas, name: workload.metadata.name + '-control-plane'}
          match: workload.spec.?topology.?controlPlane.hasValue()
        autoscaling: Exempt
        explanation: *why
        scaleDown: {allow: Confirmed}
  # The cluster autoscaler writes /scale.
  - name: capi-machines
    spec:
      instanceLabel: plimsoll.io/installation
      role:
        workloads:
          apiVersion: cluster.x-k8s.io/v1beta2
          kind: MachineDeployment
          selector: *own
        autoscaling: Exempt
        explanation: A manifest without replicas takes a MachineDeployment to one machine, unless it has the cluster autoscaler's annotations.
        scaleDown: {allow: ViaScale}
