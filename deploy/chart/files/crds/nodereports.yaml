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
        - {name: Observed, type: date, jsonPath: .status.observedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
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
                      pattern: ^([0-9]+([.][0-9]+)?(ns|us|ms|s|m|h))+$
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
                      defaultRoute: {description: Whether a default route leads through it., type: boolean}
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
