apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: alluxioruntimes.nodesteward.dev
spec:
  group: nodesteward.dev
  scope: Namespaced
  names:
    kind: AlluxioRuntime
    listKind: AlluxioRuntimeList
    plural: alluxioruntimes
    singular: alluxioruntime
    shortNames: [alluxio]
    categories: [nodesteward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.currentWorkerNumberScheduled
          labelSelectorPath: .status.selector
      # Fluid's, in its order, for scripts that count columns. Those of FUSE and the gateway stay empty.
      additionalPrinterColumns:
        - {name: Ready Masters, type: integer, jsonPath: .status.masterNumberReady, priority: 1}
        - {name: Desired Masters, type: integer, jsonPath: .status.desiredMasterNumberScheduled, priority: 1}
        - {name: Master Phase, type: string, jsonPath: .status.masterPhase}
        - {name: Ready Workers, type: integer, jsonPath: .status.workerNumberReady, priority: 1}
        - {name: Desired Workers, type: integer, jsonPath: .status.desiredWorkerNumberScheduled, priority: 1}
        - {name: Worker Phase, type: string, jsonPath: .status.workerPhase}
        - {name: Ready Fuses, type: integer, jsonPath: .status.fuseNumberReady, priority: 1}
        - {name: Desired Fuses, type: integer, jsonPath: .status.desiredFuseNumberScheduled, priority: 1}
        - {name: Fuse Phase, type: string, jsonPath: .status.fusePhase}
        - {name: API Gateway, type: string, jsonPath: .status.apiGateway.endpoint, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Spec, type: string, jsonPath: '.status.conditions[?(@.type=="Reconciled")].reason', priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            Experimental. An Alluxio cluster without FUSE, whose workers are a CacheWorkerSet. Its fields have Fluid's
            names.
          type: object
          x-kubernetes-validations:
            # Its CacheWorkerSet's name adds -worker.
            - rule: size(self.metadata.name) <= 39 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
              message: metadata.name must start with a letter, and have no dots and at most 39 characters
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: >-
                What to run. Any other field is stored too, has no effect, and is named in the condition FieldsApplied.
              type: object
              default: {}
              x-kubernetes-preserve-unknown-fields: true
              properties:
                workerType:
                  description: What runs the workers, as in a CacheWorkerSet. It cannot be changed.
                  type: string
                  default: per_worker
                  maxLength: 20
                  enum: [per_worker, statefulset, STS, advanced_statefulset, ASTS, daemonset, DaemonSet]
                  x-kubernetes-validations:
                    - rule: >-
                        self == oldSelf ||
                        [['statefulset', 'STS'], ['advanced_statefulset', 'ASTS'], ['daemonset', 'DaemonSet']]
                        .exists(spellings, self in spellings && oldSelf in spellings)
                      message: cannot be changed, since every worker would lose its data; make a new runtime
                replicas:
                  description: How many workers there are, each on a node of its own. A daemonset ignores it.
                  type: integer
                  format: int32
                  default: 0
                  minimum: 0
                  maximum: 5000
                retire:
                  description: Workers that are drained and then stay gone, such as NAME-worker-1.
                  <<: &workerNames
                    type: array
                    maxItems: 5000
                    x-kubernetes-list-type: atomic
                    items: {type: string, minLength: 1, maxLength: 253}
                unretire:
                  description: Workers that are no longer retired. Each comes back once replicas leaves room for it.
                  <<: *workerNames
                skipDrain:
                  description: Retired workers that go without a drain.
                  <<: *workerNames
                drain:
                  description: >-
                    A Job that must succeed before a worker goes, as in a CacheWorkerSet. The default one persists the
                    files that are only in the cache.
                  <<: &open
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                alluxioVersion:
                  description: What all four containers run.
                  <<: *open
                  properties:
                    image: {description: By default alluxio/alluxio-dev., type: string}
                    imageTag: {description: By default 2.9.0., type: string}
                    imagePullPolicy: {description: "IfNotPresent by default, Always or Never.", type: string}
                imagePullSecrets: &imagePullSecrets
                  description: As in a pod. A component's list takes the place of the runtime's.
                  <<: &list
                    type: array
                    items: *open
                properties: &properties
                  description: >-
                    Alluxio's settings. A key or value may hold no whitespace, quote, backslash or backtick, and $ only
                    as ${NAME}.
                  <<: &texts
                    type: object
                    additionalProperties: {type: string}
                jvmOptions: &jvmOptions
                  description: >-
                    Flags for java, one to an item, with the limits of properties. Unless they size the heap, that of
                    master and worker follows the container's memory limit.
                  type: array
                  items: {type: string}
                podMetadata: &podMetadata
                  description: Added to the pods. A component's entries win over the runtime's.
                  <<: *open
                  properties:
                    labels: {description: But for those that selectors need., <<: *texts}
                    annotations: {description: But for nodesteward's own., <<: *texts}
                master:
                  description: The masters' pods, and their first container.
                  <<: *open
                  properties:
                    replicas:
                      description: >-
                        By default 1. More keep a journal among themselves, and should be an odd number. Another number
                        needs a new journal.
                      type: integer
                      minimum: 1
                      maximum: 15
                    <<: &pod
                      networkMode:
                        description: Empty means HostNetwork.
                        type: string
                        enum: ["", HostNetwork, ContainerNetwork]
                      nodeSelector: {description: As in a pod., <<: *texts}
                      volumeMounts: {description: "Of spec.volumes, for both containers.", <<: *list}
                      imagePullSecrets: *imagePullSecrets
                      podMetadata: *podMetadata
                      <<: &process
                        properties: *properties
                        jvmOptions: *jvmOptions
                        env: {description: "The container's variables, by name.", <<: *texts}
                        resources: {description: The container's requests and limits., <<: *open}
                        ports:
                          description: >-
                            Numbers for rpc and web, for the job worker's data, and with several masters for their
                            embeddedJournal. A port in properties wins.
                          type: object
                          additionalProperties: {type: integer}
                jobMaster: {description: The second container of a master's pod., <<: *open, properties: *process}
                worker: {description: "The workers' pods, and their first container.", <<: *open, properties: *pod}
                jobWorker: {description: The second container of a worker's pod., <<: *open, properties: *process}
                volumes: {description: "As in a pod, for the volumeMounts of master and worker.", <<: *list}
                journal:
                  description: The claim that each master gets for its journal, unless a volume is mounted at /journal.
                  <<: *open
                  properties:
                    storageClassName: {description: By default the cluster's default., type: string}
                    size: {description: A quantity. By default 30Gi., x-kubernetes-int-or-string: true}
                runAs:
                  description: The user of all containers. By default root.
                  <<: *open
                  properties:
                    uid: {description: The user's number. It is required., type: integer, format: int64}
                    gid: {description: The group's number. It is required., type: integer, format: int64}
                    user: {description: The user's name. By default alluxio., type: string}
                    group: {description: The group's name. By default alluxio., type: string}
                hadoopConfig: {description: A ConfigMap with core-site.xml or hdfs-site.xml., type: string}
                data:
                  description: How blocks are kept.
                  <<: *open
                  properties:
                    replicas: {description: The most copies of a block. By default 1., type: integer}
                tieredstore:
                  description: Where each worker keeps its blocks. By default in 1Gi of memory.
                  <<: *open
                  properties:
                    levels:
                      description: At most one for each medium, in any order.
                      type: array
                      items:
                        <<: *open
                        required: [mediumtype]
                        properties:
                          mediumtype: {description: Faster ones fill first., type: string, enum: [MEM, SSD, HDD]}
                          volumeType:
                            description: A hostPath, the default, outlasts the pod. status.tierFolders says where.
                            type: string
                            enum: [hostPath, emptyDir]
                          volumeSource: {description: Only emptyDir.medium counts., <<: *open}
                          path:
                            description: Folders, with commas between. NAMESPACE/NAME is added to each.
                            type: string
                          quota:
                            description: A quantity, shared evenly among the folders.
                            x-kubernetes-int-or-string: true
                          quotaList: {description: A quantity for each folder. It wins over quota., type: string}
                          high: {description: 'The upper watermark, such as "0.95".', type: string}
                          low: {description: 'The lower watermark, such as "0.7".', type: string}
                mounts:
                  description: >-
                    Where the data comes from. Where this field, or one of sharedOptions, sharedEncryptOptions,
                    tolerations, nodeAffinity and placement is absent, that of Fluid's Dataset of the same name counts.
                  type: array
                  items:
                    <<: *open
                    required: [mountPoint]
                    properties:
                      mountPoint:
                        description: A URI that Alluxio knows, pvc://CLAIM/FOLDER, or local:///FOLDER of the node.
                        type: string
                      name: {description: "Without a path, it appears at /NAME.", type: string}
                      path: {description: Where it appears in Alluxio., type: string}
                      readOnly: {description: Nothing is written to it., type: boolean}
                      shared: {description: Every user of Alluxio may use it., type: boolean}
                      options: {description: "For its store, with the limits of properties.", <<: *texts}
                      encryptOptions:
                        description: Options from Secrets, each with name and valueFrom.secretKeyRef.
                        <<: *list
                sharedOptions: {description: Options of every remote mount., <<: *texts}
                sharedEncryptOptions: {description: Options from Secrets of every remote mount., <<: *list}
                tolerations: {description: "As in a pod, for masters and workers.", <<: *list}
                nodeAffinity:
                  description: The workers' nodes. With a local:// mount, the masters' too.
                  <<: *open
                  properties:
                    required: {description: "A node selector, with nodeSelectorTerms.", <<: *open}
                affinity:
                  description: As in a pod, for the workers. Its required node affinity wins over nodeAffinity.
                  <<: *open
                placement:
                  description: >-
                    Whether workers of other runtimes in the namespace may be on the same node. Empty means Exclusive.
                  type: string
                  enum: ["", Exclusive, Shared]
            status:
              description: The masters and workers, as the controller last saw them.
              # A runtime that was saved from Fluid has more.
              <<: *open
              properties:
                observedGeneration: {description: The generation that this is about., type: integer, format: int64}
                masterAddress: {description: "Where clients find the masters, as HOST:PORT with commas.", type: string}
                mountsFromDataset: {description: Fluid's Dataset of the same name gave the mounts., type: boolean}
                fromDataset: {description: The other keys of the spec that it gave., type: array, items: {type: string}}
                selector: {description: A label selector for the workers' pods., type: string}
                retired: {description: The retired workers that have gone., type: array, items: {type: string}}
                retiring: {description: The retired workers that have yet to go., type: array, items: {type: string}}
                unretired: {description: The workers that were brought back., type: array, items: {type: string}}
                tierFolders:
                  description: The folders of hostPath levels, and the nodes that have files in them.
                  type: array
                  items:
                    type: object
                    properties:
                      path: {description: The folder on the nodes., type: string}
                      inUseOn: {description: The nodes where a worker uses it., type: array, items: {type: string}}
                      leftOn: {description: The last 500 nodes where one has left it., type: array, items: {type: string}}
                masterPhase: &phase
                  description: Ready when all are, PartialReady when some are, or NotReady. Absent until they are made.
                  type: string
                workerPhase: *phase
                masterReason: &reason {description: Why the phase is not Ready., type: string}
                workerReason: *reason
                desiredMasterNumberScheduled: &desired {description: How many there should be., type: integer}
                desiredWorkerNumberScheduled: *desired
                currentMasterNumberScheduled: &current {description: How many have a pod., type: integer}
                currentWorkerNumberScheduled: *current
                masterNumberReady: &ready {description: How many are ready., type: integer}
                workerNumberReady: *ready
                workerNumberAvailable: *ready
                workerNumberUnavailable: {description: How many are wanted and not ready., type: integer}
                conditions:
                  description: >-
                    Ready, Reconciled, FieldsApplied, MasterUpToDate, JournalDurable, TierDataRemoved and Draining, and
                    Fluid's MasterInitialized, MasterReady, WorkersInitialized and WorkersReady.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    <<: *open
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {description: What the condition is about., type: string, maxLength: 316}
                      status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                      reason: {description: "Why, in one word.", type: string}
                      message: {description: "Why, for people.", type: string}
                      observedGeneration: {description: The generation that it is about., type: integer, format: int64}
                      lastTransitionTime: {description: When it last turned., type: string, format: date-time}
