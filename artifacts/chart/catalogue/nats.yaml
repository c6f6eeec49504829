product: NATS JetStream
installer: The NATS project's chart nats
version: 2.14.2
refuses: An unconfirmed step down of servers that JetStream still counts as peers
ranAgainst: product
templates:
  - name: nats-jetstream
    spec:
      role:
        workloads:
          selector:
            matchLabels:
              app.kubernetes.io/component: nats
              app.kubernetes.io/managed-by: Helm
          # Core NATS keeps nothing, and scales freely.
          match: workload.spec.?volumeClaimTemplates.orValue([]).exists(v, v.metadata.name.endsWith('-js'))
        autoscaling: Allowed
        explanation: A JetStream server holds streams, and counts toward the quorum until it is removed as a peer.
        probe: {port: monitor, path: /jsz}
        scaleDown:
          onlyIf:
            # Only the leader lists its peers. The chart names each server after its pod.
            - rule: >-
                answers.exists(a, a.?meta_cluster.?replicas.hasValue() &&
                ([a.meta_cluster.leader] + a.meta_cluster.replicas.map(peer, peer.name)).all(name, int(name.find('[0-9]+$')) < step.to))
              message: JetStream does not say that the servers which would leave have been removed as peers.
