# A stand-in for what a product's operator would create.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: datanode
spec:
  replicas: 4
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: datanode}
  template:
    metadata:
      labels: {app: datanode}
    spec:
      containers:
        - {name: main, image: datanode}
