product: Vault
installer: HashiCorp's chart vault
version: 0.34.1
refuses: An unconfirmed step down of servers that hold data
ranAgainst: manifests
templates:
  - name: vault-server
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/managed-by: Helm
            # Other charts of Vault set this label.
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: DoesNotExist}
          # Servers in dev mode, or with external storage such as Consul, have no such volume.
          match: >-
            workload.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'VAULT_K8S_POD_NAME')) &&
            workload.spec.?volumeClaimTemplates.orValue([]).exists(v, v.metadata.name == 'data')
        autoscaling: Allowed
        explanation: A server holds Vault's data, and under Raft it stays a voter until vault operator raft remove-peer drops it.
        scaleDown: {allow: Confirmed}
