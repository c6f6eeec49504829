# A starting point: check it against your version of the product before you rely on it.
# It holds an operator's own Deployment at one replica on a single-node cluster, where a second
# would only stand by on the same machine. Label that Deployment, or change the selector.
---
apiVersion: plimsoll.io/v1alpha1
kind: ScalingRoleTemplate
metadata:
  name: single-node
spec:
  role:
    workloads:
      kind: Deployment
      selector:
        matchLabels:
          app.kubernetes.io/component: operator
    autoscaling: Forbidden
    explanation: On a single node, a second replica adds no availability.
    hardLimitExpression: "cluster.singleNode ? 1 : 2147483647"
    outOfBounds: Correct
    directWrites: Clamp
