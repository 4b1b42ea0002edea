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
