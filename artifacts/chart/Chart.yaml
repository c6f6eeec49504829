apiVersion: v2
name: plimsoll
description: Refuses the replica counts, and the steps between them, that would break a product
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.34.0-0"
