apiVersion: v2
name: plimsoll
description: Keeps autoscalers inside the replica counts with which a product works
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.34.0-0"
