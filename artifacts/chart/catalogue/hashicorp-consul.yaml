product: Consul
installer: HashiCorp's chart consul
version: 2.0.3
refuses: An unconfirmed step down of servers
ranAgainst: manifests
templates:
  - name: consul-server
    spec:
      instanceLabel: release
      role:
        workloads:
          selector:
            matchLabels: {heritage: Helm, component: server}
          match: workload.spec.template.spec.containers.exists(c, c.name == 'consul')
        autoscaling: Allowed
        explanation: A server that stops leaves the Raft peer set, so the quorum shrinks and fewer copies of the data remain.
        scaleDown: {allow: Confirmed}
