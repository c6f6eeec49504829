# The local cluster serves every key of a ConfigMap as a metric.
apiVersion: v1
kind: ConfigMap
metadata:
  name: dial
data:
  load: "4"
---
# It asks for one replica for each unit of load.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: datanode
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: datanode}
  minReplicas: 1
  maxReplicas: 9
  behavior:
    scaleUp:
      policies:
        - {type: Pods, value: 9, periodSeconds: 1}
  metrics:
    - type: Object
      object:
        describedObject: {apiVersion: v1, kind: ConfigMap, name: dial}
        metric: {name: load}
        target: {type: AverageValue, averageValue: "1"}
