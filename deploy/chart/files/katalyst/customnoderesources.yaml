apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: customnoderesources.node.katalyst.kubewharf.io
spec:
  group: node.katalyst.kubewharf.io
  scope: Cluster
  names:
    kind: CustomNodeResource
    listKind: CustomNodeResourceList
    plural: customnoderesources
    singular: customnoderesource
    shortNames: [kcnr]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: MilliCPU
          type: string
          jsonPath: .status.resources.allocatable.resource\.katalyst\.kubewharf\.io/reclaimed_millicpu
        - name: Memory
          type: string
          jsonPath: .status.resources.allocatable.resource\.katalyst\.kubewharf\.io/reclaimed_memory
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          # The chart knows this CRD from Katalyst's by our name here.
          description: The part of Katalyst's CustomNodeResource that nodesteward writes. Other fields are kept unchecked.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Not used.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: Written by the node's agent.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                resources:
                  description: What the node lends to batch pods.
                  type: object
                  properties:
                    allocatable:
                      description: What batch pods may request in all, by resource.
                      type: object
                      additionalProperties: {x-kubernetes-int-or-string: true}
                    capacity:
                      description: The same resources' capacity.
                      type: object
                      additionalProperties: {x-kubernetes-int-or-string: true}
