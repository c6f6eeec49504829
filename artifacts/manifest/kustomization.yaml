apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - plimsoll.yaml
images:
  # Name an image that you have built. A release's plimsoll.yaml names its own.
  - name: plimsoll
    newName: plimsoll
