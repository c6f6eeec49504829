# Chart values that let Plimsoll read the owners that the templates in examples/ refer to.
extraKinds:
  - {use: Owner, group: hbase.stackable.tech, resource: hbaseclusters}
  - {use: Owner, group: hdfs.stackable.tech, resource: hdfsclusters}
  - {use: Owner, group: kafka.stackable.tech, resource: kafkaclusters}
  - {use: Owner, group: nifi.stackable.tech, resource: nificlusters}
  - {use: Owner, group: opensearch.stackable.tech, resource: opensearchclusters}
  - {use: Owner, group: superset.stackable.tech, resource: supersetclusters}
  - {use: Owner, group: trino.stackable.tech, resource: trinoclusters}
  - {use: Owner, group: zookeeper.stackable.tech, resource: zookeeperclusters}
