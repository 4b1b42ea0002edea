apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeheartbeats.nodesteward.dev
spec:
  group: nodesteward.dev
  scope: Cluster
  names:
    kind: NodeHeartbeat
    listKind: NodeHeartbeatList
    plural: nodeheartbeats
    singular: nodeheartbeat
    categories: [nodesteward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: CPU, type: string, jsonPath: .status.usage.cpu}
        - {name: Observed, type: date, jsonPath: .status.observedAt}
        - {name: Reported, type: date, jsonPath: .status.reportObservedAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            An agent's heartbeat, which confirms that its NodeReport still holds. It has the Node's name, and is deleted
            with the NodeReport.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            status:
              description: Written by the node's agent.
              type: object
              required: [observedAt, reportObservedAt]
              properties:
                observedAt:
                  description: When the agent sent this heartbeat, by the node's clock.
                  type: string
                  format: date-time
                reportObservedAt:
                  description: The observedAt of the NodeReport that it confirms. It does not apply to a later one.
                  type: string
                  format: date-time
                usage:
                  description: The latest value of the NodeReport's usage. Absent while unknown.
                  type: object
                  required: [cpu, memory]
                  properties: &use
                    cpu:
                      description: The mean number of busy cores since the last heartbeat or report, as a quantity.
                      type: string
                      pattern: &quantity ^[0-9]+([.][0-9]+)?([numkMGTPE]|[KMGTPE]i)?$
                    memory: {description: "Bytes in use, as a quantity.", type: string, pattern: *quantity}
                onlineUsage:
                  description: The latest value of the NodeReport's reclaim.onlineUsage. Absent while that is.
                  type: object
                  required: [cpu, memory]
                  properties: *use
