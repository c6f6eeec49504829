apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - plimsoll.yaml
images:
  # No image is published. Build one from the Dockerfile and name it here.
  - name: plimsoll
    newName: plimsoll
