objects:
  - name: a-ingester
    labels: {app.kubernetes.io/name: overridden, app.kubernetes.io/component: ingester, app.kubernetes.io/part-of: memberlist, app.kubernetes.io/instance: a}
    spec: {replicas: 3, template: {spec: {containers: [{name: main, args: [-target=ingester, -config.file=/etc/mimir/mimir.yaml]}]}}}
  - {name: a-store-gateway, like: a-ingester, labels: {app.kubernetes.io/component: store-gateway}, spec: {replicas: 6}}
  - {name: a-alertmanager, like: a-store-gateway, labels: {app.kubernetes.io/component: alertmanager}}
  - {name: default-ingester-zone-a, like: a-ingester, labels: {app.kubernetes.io/instance: default, zone: zone-a}, spec: {replicas: 1}}
  - {name: default-store-gateway-zone-a, like: a-store-gateway, labels: {app.kubernetes.io/instance: default, zone: zone-a}}
  - {name: prepared, like: a-ingester, labels: {app.kubernetes.io/instance: prepared, grafana.com/prepare-downscale: "true"}}
  - name: migrating
    like: a-ingester
    labels: {app.kubernetes.io/instance: migrating}
    spec: {template: {spec: {containers: [{name: main, args: [-config.file=/etc/mimir/mimir.yaml, -blocks-storage.tsdb.flush-blocks-on-shutdown=true]}]}}}
  - {name: other-chart, like: a-ingester, labels: {app.kubernetes.io/instance: other, app.kubernetes.io/name: grafana-mimir, app.kubernetes.io/part-of: grafana-mimir}}
roles:
  a-mimir-ingester: [a-ingester]
  a-mimir-store-gateway: [a-store-gateway]
  a-mimir-alertmanager: [a-alertmanager]
  default-mimir-ingester: [default-ingester-zone-a]
writes:
  - {why: a step down, to: a-ingester, spec: {replicas: 2}, refused: latest samples}
  - {why: a confirmed step down, to: a-ingester, spec: {replicas: 2}, confirm: "3-to-2"}
  - {why: a step up, to: a-ingester, spec: {replicas: 5}}
  - {why: two store-gateways go, to: a-store-gateway, spec: {replicas: 4}}
  - {why: three store-gateways go, to: a-store-gateway, spec: {replicas: 3}, refused: each block}
  - {why: three store-gateways of one zone go, to: default-store-gateway-zone-a, spec: {replicas: 3}}
  - {why: three Alertmanagers go, to: a-alertmanager, spec: {replicas: 3}, refused: each tenant}
