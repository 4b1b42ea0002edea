apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: claimprofiles.nodesteward.dev
spec:
  group: nodesteward.dev
  scope: Namespaced
  names:
    kind: ClaimProfile
    listKind: ClaimProfileList
    plural: claimprofiles
    singular: claimprofile
    categories: [nodesteward]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Fitting, type: integer, jsonPath: .status.fittingNodes}
        - {name: Nodes, type: integer, jsonPath: .status.totalNodes}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Networks, type: string, jsonPath: .spec.networks, priority: 1}
        - {name: Libraries, type: string, jsonPath: .spec.libraries, priority: 1}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Schedulable")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            The networks, devices and libraries that a pod needs. The controller makes a ResourceClaimTemplate of the
            same name, and a pod that names it is placed on a node that has them all.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: What a node must have. Every field is optional, and an edit affects new pods only.
              type: object
              default: {}
              properties:
                networks:
                  description: >-
                    NetworkAttachmentDefinitions or SpiderMultusConfigs, as name or namespace/name. Another namespace
                    must be one that the admin shares. The pod still needs Multus's annotation to be attached.
                  type: array
                  maxItems: 16
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 317
                    x-kubernetes-validations:
                      - rule: self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        message: must be the name of a network, or namespace/name, without an @interface
                ipPools:
                  description: >-
                    SpiderIPPools, by name or glob. Pools of one address family are alternatives. The default is the
                    pools or subnets that the networks name.
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                      - rule: self.matches('^[][a-z0-9.*?^!-]+$')
                        message: must be the name of a SpiderIPPool, or a glob such as pool-*
                resources:
                  description: How many devices of each resource, such as example.com/vf. At most 31 in all.
                  type: object
                  maxProperties: 31
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    maxLength: 16
                    x-kubernetes-validations:
                      - rule: "type(self) == int ? self >= 1 && self <= 31 : self.matches('^([1-9]|[12][0-9]|3[01])$')"
                        message: must be a whole number from 1 to 31
                  x-kubernetes-validations:
                    - rule: self.all(name, name.matches('^[a-z0-9][-a-z0-9.]*/[A-Za-z0-9_][-A-Za-z0-9_.]*$'))
                      message: each key must name a device resource with its domain, such as example.com/vf
                    - rule: >-
                        self.map(name, type(self[name]) == int || self[name].matches('^[0-9]+$') ? int(self[name]) : 0)
                        .sum() <= 31
                      message: must come to at most 31 devices in all
                libraries:
                  description: Names from the agent's config, never paths. They are preloaded in this order.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items:
                    type: string
                    maxLength: 63
                    x-kubernetes-validations:
                      - rule: self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')
                        message: must be the name of a library in the agent's config, not a path
                strict:
                  description: Also refuse a node where the subnet of a network's master cannot be known.
                  type: boolean
                  default: false
            status:
              description: What the controller made of the spec. The agents judge their nodes by it.
              type: object
              properties:
                observedGeneration:
                  description: The metadata.generation that this status is about.
                  type: integer
                  format: int64
                fittingNodes:
                  description: How many nodes fit today's spec.
                  type: integer
                totalNodes:
                  description: How many nodes were judged.
                  type: integer
                conditions:
                  description: Ready, when every network and pool is resolved, and Schedulable, when a node fits.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {description: What the condition is about., type: string}
                      status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                      reason: {description: "Why, as a CamelCase code.", type: string}
                      message: {description: "Why, as a sentence.", type: string}
                      lastTransitionTime: {description: When status last changed., type: string, format: date-time}
                      observedGeneration:
                        description: The metadata.generation that the condition was judged on.
                        type: integer
                        format: int64
                revisions:
                  description: >-
                    The spec as plain requirements. The first is today's; an older one stays while a pending claim
                    needs it.
                  type: array
                  x-kubernetes-list-type: atomic
                  items:
                    type: object
                    properties:
                      id: {description: What claims call this revision., type: string}
                      flag: {description: Its bit in the attribute `fits` of the nodes' slots., type: integer}
                      supersededAt: {description: When a newer revision replaced it., type: string, format: date-time}
                      problem: {description: Why no node can fit it. Absent if it is resolved., type: string}
                      problemReason: {description: "The same as a code, such as ResourceNotOffered.", type: string}
                      limits:
                        description: >-
                          The resources of the spec that a device plugin offers. The webhook adds them to a pod's
                          limits, and the template leaves them out.
                        type: array
                        items: {type: string}
                      spec:
                        description: The spec that it was made from.
                        type: object
                        properties:
                          networks: {description: As in the spec., type: array, items: {type: string}}
                          ipPools: {description: As in the spec., type: array, items: {type: string}}
                          resources: {description: As in the spec., type: object, additionalProperties: {type: integer}}
                          libraries: {description: As in the spec., type: array, items: {type: string}}
                          strict: {description: As in the spec., type: boolean}
                      networks:
                        description: What each network needs of a node.
                        type: array
                        items:
                          type: object
                          properties:
                            name: {description: "The network, as namespace/name.", type: string}
                            plugin: {description: "Its main CNI plugin, such as macvlan.", type: string}
                            link:
                              description: >-
                                How its link on the node is found: none, named, defaultRoute, any, resource, present
                                or unknown.
                              type: string
                            master: {description: The name of that link., type: string}
                            mode: {description: "The mode of macvlan or ipvlan, unless it is the default.", type: string}
                            bondMembers:
                              description: The links that the master is a bond of, or that the bond plugin moves into the pod.
                              type: array
                              items: {type: string}
                            vlan: {description: The VLAN on the master that pods are put on., type: integer}
                            makesLinks: {description: The VLAN or bond is made at a node's first pod., type: boolean}
                            routed: {description: The master need not be on the pods' subnet., type: boolean}
                            mtu: {description: The least MTU that the master must have., type: integer}
                            resource: {description: The resource that its devices come from., type: string}
                            caveat: {description: Why a pod's address may come from elsewhere., type: string}
                            addresses:
                              description: One entry for each address that a pod gets. All are needed.
                              type: array
                              items:
                                type: object
                                properties:
                                  anyOf:
                                    description: The pools or subnets that it may come from. One is enough.
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        name: {description: "The pool, if it is one.", type: string}
                                        subnet: {description: "Its subnet, as a CIDR.", type: string}
                                        nodes:
                                          description: The only nodes where it is allowed.
                                          type: array
                                          items: {type: string}
                                        nodeSelector:
                                          description: A label selector for the nodes where it is allowed.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        barred: {description: Why it serves on no node., type: string}
