items:
  - kind: AlluxioRuntime
    metadata: {name: lake}
    spec:
      replicas: 2
      properties: {alluxio.a: b}
      data: {replicas: 2}
      runAs: {uid: 7, gid: 8, user: u}
      journal: {size: 1Gi, storageClassName: c}
      master: {replicas: 3, networkMode: ContainerNetwork, env: {A: b}, podMetadata: {labels: {a: b}}}
      worker: {ports: {rpc: 29999}, resources: {requests: {memory: 1Gi}}, volumeMounts: [{name: v, mountPath: /v}]}
      volumes: [{name: v, emptyDir: {}}]
      tieredstore: {levels: [{mediumtype: MEM, path: "/a,/b", quota: 2Gi}, {mediumtype: SSD, path: "/c,/d", quotaList: "1Gi,2Gi"}]}
    status: {conditions: [{type: Ready, status: "True"}], tierFolders: [{path: /a, inUseOn: [a], leftOn: [b]}]}
  - kind: Dataset
    metadata: {name: lake}
    spec:
      placement: Shared
      mounts: [{name: a, mountPoint: pvc://a/b, path: /a}, {name: b, mountPoint: "local:///b"}]
      nodeAffinity: {required: {nodeSelectorTerms: []}}
  - {kind: StatefulSet, metadata: {name: lake-master}, spec: {replicas: 3}, status: {readyReplicas: 1}}
  - {kind: CacheWorkerSet, metadata: {name: lake-worker}, status: {desiredReplicas: 2, replicas: 2, readyReplicas: 1}}
  - {kind: Pod, metadata: {name: lake-master-0, annotations: {nodesteward.dev/config-hash: a}}}
