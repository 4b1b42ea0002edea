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
        - {name: CPU, type: string, jsonPath: .status.summary.cpu}
        - {name: Memory, type: string, jsonPath: .status.summary.memory}
        - {name: Offer-CPU, type: string, jsonPath: .status.summary.reclaimableCpu}
        - {name: Offer-Memory, type: string, jsonPath: .status.summary.reclaimableMemory}
        - {name: Observed, type: date, jsonPath: .status.observedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Reclaim, type: string, jsonPath: .status.reclaim.mode, priority: 1}
        - {name: Batch-Pods, type: integer, jsonPath: .status.reclaim.batch.pods, priority: 1}
        - {name: Libraries, type: string, jsonPath: .status.libraries, priority: 1}
        - {name: Agent, type: string, jsonPath: .status.agentVersion, priority: 1}
      schema:
        openAPIV3Schema:
          description: An agent's report on its node. It has the Node's name, and is deleted with the Node.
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
                  description: When the agent collected this report, by the node's clock.
                  type: string
                  format: date-time
                fullReportInterval:
                  description: >-
                    The longest time until the next report, during which the agent renews its NodeHeartbeat. Absent if
                    the agent sends no heartbeats, and writes the whole report in their place.
                  type: string
                  pattern: &duration ^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$
                agentVersion:
                  description: The version of the agent that wrote this report.
                  type: string
                summary:
                  description: Rounded copies of other fields, for the columns of `kubectl get`.
                  type: object
                  properties:
                    cpu: {description: The cores in use., type: string}
                    memory: {description: The memory in use., type: string}
                    reclaimableCpu: {description: The cores that reclaim finds idle., type: string}
                    reclaimableMemory: {description: The memory that reclaim finds idle., type: string}
                host:
                  description: How the node is set up, for `doctor`. A field is absent if its value is unknown.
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
                      description: The container runtime's config file, from which cdi and cdiDirs were read.
                      type: string
                    cdi:
                      description: Whether the container runtime reads CDI files.
                      type: string
                      enum: ["on", "off"]
                    cdiDirs:
                      description: The directories where the container runtime looks for CDI files.
                      type: array
                      items: {type: string}
                cleanup:
                  description: >-
                    The agent's progress in `nodesteward cleanup`. Closed means that the agent has stopped advertising
                    resources. Removed means that it has removed everything from the node. Incomplete means that it
                    has stopped, but could not remove a file. Absent when no cleanup is running.
                  type: string
                  enum: [Closed, Removed, Incomplete]
                cleanupProblem:
                  description: Why cleanup is Incomplete.
                  type: string
                conditions:
                  description: The Ready condition, which says whether the agent is ready.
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
                        description: Whether the condition is true.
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
                        description: The metadata.generation that the condition was computed from.
                        type: integer
                        format: int64
                        minimum: 0
                usage:
                  description: The usage of the whole machine, including system daemons. Absent while unknown.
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
                      description: The period over which cpu is averaged, as a duration such as 60s.
                      type: string
                      pattern: *duration
                devices:
                  description: The resources that the agent advertises.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [resource]
                    properties:
                      resource:
                        description: The name that pods request, such as example.com/gpu.
                        type: string
                      api:
                        description: The API that advertises the resource, device-plugin or dra.
                        type: string
                      cdi:
                        description: Whether the devices are added to containers through CDI.
                        type: boolean
                      parents:
                        description: For virtual functions, the interfaces of their physical functions.
                        type: array
                        items: {type: string}
                      total:
                        description: How many units the node has.
                        type: integer
                        minimum: 0
                      healthy:
                        description: How many units are healthy, whether allocated or not.
                        type: integer
                        minimum: 0
                      withheld:
                        description: >-
                          How many working units are reported as unhealthy, because pods still use them through the
                          other API (device plugin or DRA).
                        type: integer
                        minimum: 0
                      unhealthy:
                        description: The unhealthy devices, which are not allocated to new pods.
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
                              description: Why the device is unhealthy.
                              type: string
                interfaces:
                  description: The node's network links, without pods' veths and unused virtual functions.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The link's name., type: string}
                      up: {description: Whether the link is up and can carry traffic., type: boolean}
                      adminDown: {description: Whether the link is administratively down., type: boolean}
                      defaultRoute: {description: Whether the node's first default route uses the link., type: boolean}
                      otherDefaultRoute:
                        description: >-
                          Whether another active default route uses the link. That is the route of the other IP family,
                          or a route with the same metric.
                        type: boolean
                      addresses:
                        description: The link's addresses with their prefix lengths, such as 10.6.1.5/16.
                        type: array
                        items: {type: string}
                      kind: {description: "The type of a virtual link, such as vlan or bond.", type: string}
                      mtu: {description: "The link's MTU, in bytes.", type: integer}
                      mac: {description: The link's hardware address., type: string}
                      altNames: {description: The link's alternative names., type: array, items: {type: string}}
                      parent: {description: "The link below this link, such as a VLAN's parent.", type: string}
                      vlan: {description: The link's VLAN ID., type: integer}
                      memberOf: {description: The bond or bridge that the link is a port of., type: string}
                      pciAddress: {description: The link's PCI address., type: string}
                      vfs: {description: How many virtual functions the link has., type: integer}
                      maxVfs: {description: How many virtual functions the link supports., type: integer}
                      rdma: {description: The link's RDMA devices., type: array, items: {type: string}}
                declaredLinks:
                  description: The subnets that the admin has declared for links. The links need not exist yet.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The link's name., type: string}
                      subnets: {description: "The link's subnets, as CIDRs.", type: array, items: {type: string}}
                libraries:
                  description: The libraries in the agent's config that are available on this node.
                  type: array
                  items: {type: string}
                missingLibraries:
                  description: The libraries in the agent's config that are not available on this node.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: The library's name., type: string}
                      reason: {description: Why the library is unavailable., type: string}
                draProblem:
                  description: Why this node cannot serve ResourceClaims. Absent if it can.
                  type: string
                draProblemReason:
                  description: The code for draProblem. It is Disabled, ListFailed, NotRegistered or SlicesNotPublished.
                  type: string
                reclaim:
                  description: The node's reclaimed resources and their calculation. Absent while reclaim is off.
                  type: object
                  required: [mode]
                  properties:
                    mode:
                      description: >-
                        In lending, the Node advertises reclaimed resources. In dry-run, the agent only reports them. In
                        winding-down, reclaim is off, but the agent still limits the remaining batch pods.
                      type: string
                      enum: [lending, dry-run, winding-down]
                    policy:
                      description: The policy that calculates the reclaimable amounts.
                      type: string
                      enum: [measured, canonical]
                    silentAfter:
                      description: >-
                        How long the agent may go without a heartbeat or report before the controller removes the Node's reclaimed
                        resources.
                      type: string
                      pattern: *duration
                    cgroups:
                      description: The cgroup version and driver that the agent found.
                      type: string
                    problems:
                      description: Why the agent cannot measure usage, advertise resources or limit batch pods.
                      type: array
                      items: {type: string}
                    problemReasons:
                      description: >-
                        A code for each of the problems, in their order. One of CgroupsUnusable, HostUnusable,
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
                      description: The usage of each class of pods.
                      type: object
                      properties:
                        shared: {description: The shared_cores pods., type: object, properties: *use}
                        dedicated: {description: The dedicated_cores pods., type: object, properties: *use}
                        system: {description: The system_cores pods., type: object, properties: *use}
                        reclaimed: {description: The batch pods., type: object, properties: *use}
                        host: {description: The processes outside pods., type: object, properties: *use}
                    cpu:
                      description: How the reclaimable CPU was calculated, in cores. Absent during the first interval.
                      type: object
                      properties: &arithmetic
                        capacity:
                          description: The node's capacity, which does not depend on the load.
                          type: string
                          pattern: *quantity
                        terms:
                          description: What is subtracted from capacity to give offer. Most terms of zero are omitted.
                          type: array
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [name, amount]
                            properties:
                              name: {description: "Which term, such as shared, host or margin.", type: string}
                              amount:
                                description: The amount subtracted. A negative amount, such as a floor, is added.
                                type: string
                                pattern: &signed ^-?[0-9]+([.][0-9]+)?([numkMGTPE]|[KMGTPE]i)?$
                              note: {description: Why the term applies., type: string}
                        offer:
                          description: The reclaimable amount that the policy calculates, for all batch pods together.
                          type: string
                          pattern: *quantity
                        published:
                          description: >-
                            The amount that the Node advertises, which is never less than requested. Absent if the Node
                            advertises nothing.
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
                      description: How the reclaimable memory was calculated, in bytes. Absent in the first interval.
                      type: object
                      properties: *arithmetic
                    batch:
                      description: The batch pods and their current limits.
                      type: object
                      properties:
                        pods: {description: The number of batch pods., type: integer, minimum: 0}
                        cpus: {description: "The CPUs that batch pods may run on, such as 4-7.", type: string}
                        cpuAllowed:
                          description: The cores that all batch pods together may use now.
                          type: string
                          pattern: *quantity
                    batchUsed:
                      description: What batch pods have used on this node. The count survives a restart of the agent.
                      type: object
                      properties:
                        cpuSeconds: {description: Their CPU time., type: integer, format: int64, minimum: 0}
                        since: {description: When the count began., type: string, format: date-time}
                    protections:
                      description: The ways in which the agent can protect online pods from batch pods on this node.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [name]
                        properties:
                          name:
                            description: cpu, cpu-feedback, page-cache, disk, network, resctrl or nri.
                            type: string
                          missingBecause: {description: Why the node lacks it. Absent if the node has it., type: string}
                          turnedOff: {description: Whether the agent's config turns it off., type: boolean}
                    onlineDelay:
                      description: >-
                        How long the busiest online threads waited for a CPU, for each second that they ran. Each figure
                        is an average over about the last ten minutes of its case.
                      type: object
                      properties:
                        withBatchMs: {description: The milliseconds while batch pods ran., type: integer, minimum: 0}
                        withoutBatchMs: {description: The milliseconds while none ran., type: integer, minimum: 0}
                        pushbacks:
                          description: How often the agent has taken resources from batch pods because a delay rose.
                          type: integer
                          minimum: 0
                    evictions:
                      description: The latest batch pods that the agent has evicted or killed.
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [pod]
                        properties:
                          pod: {description: The pod's namespace and name., type: string}
                          at: {description: "When, by the node's clock.", type: string, format: date-time}
                          reason:
                            description: MemoryPressure, MemoryEmergency, Starvation or OverLimit.
                            type: string
                          message: {description: Why the pod was evicted or killed., type: string}
