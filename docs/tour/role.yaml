apiVersion: plimsoll.io/v1alpha1
kind: ScalingRole
metadata:
  name: datanode
spec:
  workloads: {name: datanode}
  autoscaling: Allowed
  floor: 3
  hardLimit: 6
  explanation: HDFS keeps three copies of every block.
