apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodereports.nodesteward.dev
spec:
  group: nodesteward.dev
  scope: Cluster
  names:
    kind: NodeReport
    listKind: NodeReportList
    plural: nodereports
    singular: nodereport
    categories: [nodesteward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: CPU, type: string, jsonPath: .status.usage.cpu}
        - {name: Memory, type: string, jsonPath: .status.usage.memory}
        - {name: Offer-CPU, type: string, jsonPath: .status.reclaim.cpu.offer}
        - {name: Offer-Memory, type: string, jsonPath: .status.reclaim.memory.offer}
        - {name: Observed, type: date, jsonPath: .status.observedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Reclaim, type: string, jsonPath: .status.reclaim.mode, priority: 1}
        - {name: Batch-Pods, type: integer, jsonPath: .status.reclaim.batch.pods, priority: 1}
        - {name: Libraries, type: string, jsonPath: .status.libraries, priority: 1}
        - {name: Agent, type: string, jsonPath: .status.agentVersion, priority: 1}
      schema:
        openAPIV3Schema:
          description: What an agent sees on its node. It has the Node's name, and goes when the Node does.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              description: Written by the node's agent.
              type: object
              properties:
                observedAt:
                  description: When the agent looked, by the node's clock.
                  type: string
                  format: date-time
                agentVersion:
                  description: The version of the agent that wrote this.
                  type: string
                host:
                  description: How the node is set up, for `doctor`. What the agent cannot tell is absent.
                  type: object
                  properties:
                    cgroups:
                      description: The version of the node's cgroups.
                      type: string
                      enum: [v1, v2]
                    kubeletDir:
                      description: The root directory of the node's kubelet.
                      type: string
                    runtimeConfig:
                      description: The config file of the container runtime that cdi and cdiDirs were read from.
                      type: string
                    cdi:
                      description: Whether the container runtime reads CDI files.
                      type: string
                      enum: ["on", "off"]
                    cdiDirs:
                      description: The directories where it looks for them.
                      type: array
                      items: {type: string}
                cleanup:
                  description: >-
                    How far the agent has followed `cleanup`. Closed offers nothing new, and Removed has left nothing
                    on the node. Incomplete has stopped, but could not remove a file. Absent at other times.
                  type: string
                  enum: [Closed, Removed, Incomplete]
                cleanupProblem:
                  description: Why cleanup is Incomplete.
                  type: string
                conditions:
                  description: Ready.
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
                usage:
                  description: What the whole machine uses, system daemons included. Absent while it is not known.
                  type: object
                  # A missing figure must never read as zero.
                  required: [cpu, memory]
                  properties:
                    cpu:
                      description: The mean number of busy cores over the window, as a quantity such as 137m.
                      type: string
                      pattern: &quantity ^[0-9]+([.][0-9]+)?([numkMGTPE]|[KMGTPE]i)?$
                    memory:
                      description: The memory in use, as a quantity such as 1234567Ki.
                      type: string
                      pattern: *quantity
                    window:
                      description: The time that cpu is the mean over, as a duration such as 60s.
                      type: string
                      pattern: &duration ^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$
                devices:
                  description: The resources that the agent offers.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [resource]
                    properties:
                      resource:
                        description: The name that pods ask for, such as example.com/gpu.
                        type: string
                      api:
                        description: How pods get it, device-plugin or dra.
                        type: string
                      cdi:
                        description: Whether its devices reach a container through CDI.
                        type: boolean
                      parents:
                        description: The interfaces whose virtual functions its devices are.
                        type: array
                        items: {type: string}
                      total:
                        description: How many units the node has.
                        type: integer
                        minimum: 0
                      healthy:
                        description: How many of them pods can get.
                        type: integer
                        minimum: 0
                      withheld:
                        description: How many of the others are sound, but held through the other API.
                        type: integer
                        minimum: 0
                      unhealthy:
                        description: The devices that pods cannot get.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required: [name]
                          properties:
                            name:
                              description: The device's name.
                              type: string
                            reason:
                              description: What is wrong with it.
                              type: string
                interfaces:
                  description: The node's network links, without pods' veths and idle virtual functions.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The link's name., type: string}
                      up: {description: Whether it is set up and can carry traffic., type: boolean}
                      adminDown: {description: "It is set down, as opposed to lacking a carrier.", type: boolean}
                      defaultRoute: {description: Whether the node's first default route leads through it., type: boolean}
                      otherDefaultRoute:
                        description: >-
                          Whether another default route that is in use leads through it: that of the other address
                          family, or one with the same metric.
                        type: boolean
                      addresses:
                        description: Its addresses with their prefix lengths, such as 10.6.1.5/16.
                        type: array
                        items: {type: string}
                      kind: {description: "What sort of virtual link it is, such as vlan or bond.", type: string}
                      mtu: {description: "Its MTU, in bytes.", type: integer}
                      mac: {description: Its hardware address., type: string}
                      altNames: {description: Its alternative names., type: array, items: {type: string}}
                      parent: {description: "The link that it is stacked on, as a VLAN is.", type: string}
                      vlan: {description: Its VLAN ID., type: integer}
                      memberOf: {description: The bond or bridge that it is a port of., type: string}
                      pciAddress: {description: Its PCI function., type: string}
                      vfs: {description: How many virtual functions it has., type: integer}
                      maxVfs: {description: How many it can have., type: integer}
                      rdma: {description: Its RDMA devices., type: array, items: {type: string}}
                declaredLinks:
                  description: The subnets that the admin says links are on. Such a link need not exist yet.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The link's name., type: string}
                      subnets: {description: "Its subnets, as CIDRs.", type: array, items: {type: string}}
                libraries:
                  description: The libraries of the agent's config that pods can get here.
                  type: array
                  items: {type: string}
                missingLibraries:
                  description: The libraries of the agent's config that they cannot.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The library's name., type: string}
                      reason: {description: What is wrong with it., type: string}
                draProblem:
                  description: Why this node can serve no claim. Absent if it can.
                  type: string
                draProblemReason:
                  description: The same as a code, which is Disabled, ListFailed, NotRegistered or SlicesNotPublished.
                  type: string
                reclaim:
                  description: What the node lends to batch pods, and why. Absent while reclaim is off.
                  type: object
                  required: [mode]
                  properties:
                    mode:
                      description: A dry run only reports. Winding down offers nothing, and guards the batch pods left.
                      type: string
                      enum: [lending, dry-run, winding-down]
                    policy:
                      description: The policy that makes the offer.
                      type: string
                      enum: [measured, canonical]
                    silentAfter:
                      description: How long the agent may be silent before the controller withdraws the unused offer.
                      type: string
                      pattern: *duration
                    cgroups:
                      description: The cgroup version and driver that the agent found.
                      type: string
                    problems:
                      description: What keeps the agent from measuring, lending or protecting, as sentences.
                      type: array
                      items: {type: string}
                    problemReasons:
                      description: >-
                        A code for each of the problems, in their order. It is CgroupsUnusable, HostUnusable,
                        RecordNotSaved, OfferNotPublished, WatchFailed, NodeNotFound, LimitsNotApplied, ReleaseFailed
                        or KillFailed.
                      type: array
                      items: {type: string}
                    onlineUsage:
                      description: What the machine uses without its batch pods, as a mean since the last report.
                      type: object
                      required: [cpu, memory]
                      properties: &use
                        cpu: {description: "Busy cores, as a quantity.", type: string, pattern: *quantity}
                        memory: {description: "Bytes in use, as a quantity.", type: string, pattern: *quantity}
                    usage:
                      description: What each class uses.
                      type: object
                      properties:
                        shared: {description: The shared_cores pods., type: object, properties: *use}
                        dedicated: {description: The dedicated_cores pods., type: object, properties: *use}
                        system: {description: The system_cores pods., type: object, properties: *use}
                        reclaimed: {description: The batch pods., type: object, properties: *use}
                        host: {description: All that runs outside pods., type: object, properties: *use}
                    cpu:
                      description: The arithmetic of the CPU offer, in cores. Absent until the agent has measured.
                      type: object
                      properties: &arithmetic
                        capacity:
                          description: What the node has. It does not move with the load.
                          type: string
                          pattern: *quantity
                        terms:
                          description: What is taken from the capacity to leave the offer. Terms of zero are left out.
                          type: array
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [name, amount]
                            properties:
                              name: {description: "Which term, such as shared, host or margin.", type: string}
                              amount:
                                description: How much it takes. A negative amount adds to the offer, as a floor does.
                                type: string
                                pattern: &signed ^-?[0-9]+([.][0-9]+)?([numkMGTPE]|[KMGTPE]i)?$
                              note: {description: "Why, as a sentence.", type: string}
                        offer:
                          description: What batch pods may have in all.
                          type: string
                          pattern: *quantity
                        published:
                          description: What the Node shows, which is never less than is requested. Absent if it has none.
                          type: string
                          pattern: *quantity
                        requested:
                          description: What the unfinished batch pods on the node request.
                          type: string
                          pattern: *quantity
                        free:
                          description: What is left for more batch pods.
                          type: string
                          pattern: *quantity
                    memory:
                      description: The arithmetic of the memory offer, in bytes. Absent until the agent has measured.
                      type: object
                      properties: *arithmetic
                    batch:
                      description: The batch pods, and what they are held to.
                      type: object
                      properties:
                        pods: {description: How many there are., type: integer, minimum: 0}
                        cpus: {description: "The CPUs that they may run on, such as 4-7.", type: string}
                        cpuAllowed:
                          description: The cores that they may use together at present.
                          type: string
                          pattern: *quantity
                    evictions:
                      description: The latest batch pods that the agent has evicted or killed.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [pod]
                        properties:
                          pod: {description: Its namespace and name., type: string}
                          at: {description: "When, by the node's clock.", type: string, format: date-time}
                          reason:
                            description: MemoryPressure, MemoryEmergency, Starvation or OverLimit.
                            type: string
                          message: {description: "Why, as a sentence.", type: string}
