apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cacheworkersets.nodesteward.dev
spec:
  group: nodesteward.dev
  scope: Namespaced
  names:
    kind: CacheWorkerSet
    listKind: CacheWorkerSetList
    plural: cacheworkersets
    singular: cacheworkerset
    shortNames: [cws]
    categories: [nodesteward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - {name: Type, type: string, jsonPath: .spec.workerType}
        - {name: Desired, type: integer, jsonPath: .status.desiredReplicas}
        - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
        - {name: Updated, type: integer, jsonPath: .status.updatedReplicas}
        - {name: Spec, type: string, jsonPath: '.status.conditions[?(@.type=="Reconciled")].reason'}
        - {name: Drain, type: string, jsonPath: '.status.conditions[?(@.type=="Draining")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Retired, type: string, jsonPath: .status.retired, priority: 1}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Reconciled")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            The workers of a cache, of which a chosen one can be drained and retired while the others run on. They get
            a headless Service of the same name.
          type: object
          required: [spec]
          x-kubernetes-validations:
            # The names of its Service, Jobs and StatefulSets' revisions start with it, and must fit in 63.
            - rule: size(self.metadata.name) <= 46 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
              message: metadata.name must start with a letter, and have no dots and at most 46 characters
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What the workers run, how many there are, and how one leaves.
              type: object
              required: [template]
              x-kubernetes-validations:
                - rule: >-
                    !(self.workerType in ['daemonset', 'DaemonSet']) ||
                    !has(self.volumeClaimTemplates) || size(self.volumeClaimTemplates) == 0
                  fieldPath: .volumeClaimTemplates
                  message: a daemonset has none; use a hostPath or an ephemeral volume in the template, or another type
              properties:
                workerType:
                  description: >-
                    What runs the workers. per_worker is a StatefulSet for each, so that any can be retired. A plain
                    statefulset (STS) can give up only its first or last. advanced_statefulset (ASTS) needs OpenKruise.
                    daemonset (DaemonSet) has a worker on each node that the template fits. It cannot be changed.
                  type: string
                  default: per_worker
                  maxLength: 20
                  enum: [per_worker, statefulset, STS, advanced_statefulset, ASTS, daemonset, DaemonSet]
                  x-kubernetes-validations:
                    - rule: >-
                        self == oldSelf ||
                        [['statefulset', 'STS'], ['advanced_statefulset', 'ASTS'], ['daemonset', 'DaemonSet']]
                        .exists(spellings, self in spellings && oldSelf in spellings)
                      message: cannot be changed, since every worker would lose its data; make a new set
                replicas:
                  description: >-
                    How many workers there are: the first ordinals that are not retired, of which those that were
                    brought back count last. A daemonset ignores it.
                  type: integer
                  format: int32
                  default: 1
                  minimum: 0
                  maximum: 5000
                template:
                  description: >-
                    The workers' pod template. The controller reports a mistake in it in the condition Reconciled.
                  type: object
                  required: [spec]
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    spec:
                      description: A pod's spec. Its containers' ports become those of the Service.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                volumeClaimTemplates:
                  description: >-
                    The PersistentVolumeClaims that each worker gets, as in a StatefulSet. Running workers cannot take
                    up a change.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                persistentVolumeClaimRetentionPolicy:
                  description: What becomes of a worker's claims when it goes.
                  type: object
                  default: {}
                  properties:
                    whenScaled:
                      description: When the worker is retired, or goes in a scale-in.
                      type: string
                      default: Retain
                      enum: [Retain, Delete]
                    whenDeleted:
                      description: When the set is deleted.
                      type: string
                      default: Retain
                      enum: [Retain, Delete]
                updateStrategy:
                  description: How running workers take up a changed template.
                  type: object
                  default: {}
                  properties:
                    type:
                      description: >-
                        RollingUpdate drains and replaces one pod at a time. With OnDelete a pod stays as it is until
                        you delete it.
                      type: string
                      default: RollingUpdate
                      enum: [RollingUpdate, OnDelete]
                retire:
                  description: >-
                    Workers that are drained and then stay gone, by their own or their pods' names, or for a daemonset
                    by their nodes'. Unless replicas is lowered too, a new ordinal replaces each. Taking a name off
                    this list does not bring the worker back; unretire does.
                  type: array
                  maxItems: 5000
                  x-kubernetes-list-type: atomic
                  items: &workerName
                    type: string
                    minLength: 1
                    maxLength: 253
                unretire:
                  description: >-
                    Workers that are no longer retired, and cannot be while they are listed here. Each comes back once
                    replicas leaves room for it, and never takes another's place.
                  type: array
                  maxItems: 5000
                  x-kubernetes-list-type: atomic
                  items: *workerName
                skipDrain:
                  description: Retired workers that go without a drain, and so lose their data.
                  type: array
                  maxItems: 5000
                  x-kubernetes-list-type: atomic
                  items: *workerName
                drain:
                  description: >-
                    A Job's spec, or a Job with that spec, that runs before a worker is retired, scaled in, updated,
                    evicted or deleted. Its containers get WORKER_SET, WORKER_NAME, WORKER_POD, WORKER_ADDRESS,
                    WORKER_NODE, WORKER_NODE_ADDRESS and WORKER_PEERS. Unless it says otherwise, it has 600 seconds.
                    Empty means no drain.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                drainPolicy:
                  description: >-
                    Always drains a worker whenever its pod is taken away on purpose. OnRemoval is for data that
                    survives a restart on the worker's volumes, and skips the drain when the next pod will find them.
                  type: string
                  default: Always
                  enum: [Always, OnRemoval]
            status:
              description: The workers, as the controller last saw them.
              type: object
              properties:
                observedGeneration:
                  description: The metadata.generation that this status is about.
                  type: integer
                  format: int64
                conditions:
                  description: Ready, Reconciled and Draining.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: What the condition is about.
                        type: string
                        maxLength: 316
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: Why, as a CamelCase code.
                        type: string
                        maxLength: 1024
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      message:
                        description: Why, as a sentence.
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                        format: date-time
                      observedGeneration:
                        description: The metadata.generation that the condition was judged on.
                        type: integer
                        format: int64
                        minimum: 0
                desiredReplicas:
                  description: How many workers there should be.
                  type: integer
                replicas:
                  description: How many workers have a pod, those that wait for their drain included.
                  type: integer
                readyReplicas:
                  description: How many of the workers that stay are ready.
                  type: integer
                updatedReplicas:
                  description: How many of the workers that stay run the current template.
                  type: integer
                selector:
                  description: The label selector of the workers' pods, for autoscalers.
                  type: string
                retired:
                  description: The retired workers that have gone.
                  type: array
                  x-kubernetes-list-type: atomic
                  items: {type: string}
                retiring:
                  description: The retired workers that have yet to go.
                  type: array
                  x-kubernetes-list-type: atomic
                  items: {type: string}
                unretired:
                  description: The workers that were brought back, the latest last. A scale-in takes them first.
                  type: array
                  x-kubernetes-list-type: atomic
                  items: {type: string}
                workers:
                  description: Each worker that is there, or is to come.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name, state]
                    properties:
                      name:
                        description: The name by which it is retired.
                        type: string
                      state:
                        description: Starting or Ready unless it is drained or goes. Waiting is for its drain to start.
                        type: string
                        enum: [Starting, Ready, Waiting, Draining, DrainFailed, Stopping]
                      pod:
                        description: Its pod's name.
                        type: string
                      node:
                        description: Its pod's node.
                        type: string
                      address:
                        description: Its pod's IP address.
                        type: string
                      started:
                        description: Whether it has ever run. One that has not goes without a drain.
                        type: boolean
                      message:
                        description: Why it is in that state, and what to do about it.
                        type: string
