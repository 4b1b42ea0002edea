# Every RBAC permission of every ServiceAccount of the chart. The chart renders its roles from this file, and the build
# embeds it in the binary, where `nodesteward doctor` checks the same permissions.
#
# A job is on when all the switches in its `when` are; templates/_rbac.tpl derives those from the values. `doctor` puts
# its `does` after "which stops".
#
# A rule is granted while at least one of its `jobs` is on, and all the switches in its own `when` are.
# It holds in the whole cluster unless it has a `namespace`. $podProxy stands for the name of the pod proxy's ConfigMap.
# $release stands for the release's namespace, and $webhook for the name of the MutatingWebhookConfiguration.
# $fallbacks stands for the name of the ConfigMap that lists the workloads which have fallen back to ordinary capacity.
# $revisions and $newestRevisions stand for Helm's Secrets of this release, which templates/cleanup/_cleanup.tpl names.

agent:
  jobs:
    reports: {does: writing NodeReports}
    heartbeats: {does: sending heartbeats in place of whole NodeReports}
    cleanup: {does: the agents' part of `nodesteward cleanup`}
    slices: {does: advertising devices through DRA, when: [dra]}
    slots: {does: publishing slots for pods that use a ClaimProfile, when: [dra]}
    empty-slots: {does: keeping an empty ResourceSlice for Cluster Autoscaler after the last ClaimProfile, when: [dra]}
    claims: {does: preparing ResourceClaims, when: [dra]}
    claim-events: {does: recording Events about claims, when: [dra]}
    reclaim: {does: advertising reclaimed resources, when: [reclaim]}
    evictions: {does: evicting batch pods, when: [reclaim]}
    reclaim-events: {does: recording Events about batch pods, when: [reclaim]}
    custom-node-resources: {does: writing CustomNodeResources, when: [reclaim, customNodeResource]}
  rules:
    - {group: nodesteward.dev, resources: [nodereports], verbs: [create], jobs: [reports]}
    - {group: nodesteward.dev, resources: [nodereports/status], verbs: [patch], jobs: [reports, cleanup]}
    - {group: nodesteward.dev, resources: [nodeheartbeats], verbs: [create, patch], jobs: [heartbeats]}
    # A report names its Node's UID as its owner.
    - {group: "", resources: [nodes], verbs: [get], jobs: [reports]}
    # Its own Node, where `cleanup` leaves its requests too. RBAC cannot say "its own".
    - {group: "", resources: [nodes], verbs: [list, watch], jobs: [heartbeats, cleanup, slices, slots, reclaim]}
    - {group: nodesteward.dev, resources: [claimprofiles], verbs: [list, watch], jobs: [slots]}
    - group: resource.k8s.io
      resources: [resourceslices]
      verbs: [list, watch, create, update, delete]
      jobs: [slices, slots]
    - {group: resource.k8s.io, resources: [deviceclasses], name: slot.nodesteward.dev, verbs: [get], jobs: [empty-slots]}
    # The kubelet names a claim to prepare, and no more. Its pod may have an LD_PRELOAD to keep, or need a warning.
    - {group: resource.k8s.io, resources: [resourceclaims], verbs: [get], jobs: [claims]}
    - {group: events.k8s.io, resources: [events], verbs: [create], jobs: [claim-events, reclaim-events]}
    - {group: "", resources: [nodes/status], verbs: [patch], jobs: [reclaim]}
    # It reaches the pods of its node through the controller, whose replicas are listed there.
    - group: ""
      resources: [configmaps]
      name: $podProxy
      verbs: [get]
      namespace: $release
      jobs: [claims, reclaim, evictions]
      when: [podProxy]
    - {group: "", resources: [pods], verbs: [get], jobs: [claims], when: [directPodAccess]}
    - {group: "", resources: [pods], verbs: [list, watch], jobs: [reclaim, evictions], when: [directPodAccess]}
    - {group: "", resources: [pods/eviction], verbs: [create], jobs: [evictions], when: [directPodAccess]}
    # A batch pod that it had to kill, and whose eviction a budget refuses.
    - {group: "", resources: [pods], verbs: [delete], jobs: [evictions], when: [directPodAccess]}
    - group: node.katalyst.kubewharf.io
      resources: [customnoderesources]
      verbs: [create, delete]
      jobs: [custom-node-resources]
    - group: node.katalyst.kubewharf.io
      resources: [customnoderesources/status]
      verbs: [patch]
      jobs: [custom-node-resources]

controller:
  jobs:
    leader-election: {does: every job of the controller but the webhook and the pod proxy}
    # Also while reclaim is off, since agents then cannot remove their own.
    withdrawal: {does: removing the reclaimed resources of agents that stopped reporting}
    heartbeats: {does: noticing within minutes that an agent has stopped}
    node-events: {does: recording Events about nodes}
    cordoning: {does: cordoning idle nodes, when: [cordon]}
    reopening: {does: uncordoning nodes, when: [cordon]}
    placement: {does: checking where pods with volumes or devices fit, when: [cordon]}
    claim-placement: {does: checking where pods with claims fit, when: [cordon, dra]}
    taints: {does: cordoning nodes with a taint, when: [cordon]}
    budgets: {does: checking PodDisruptionBudgets before a drain, when: [cordon]}
    drains: {does: draining cordoned nodes, when: [cordon, allowEviction]}
    usage: {does: reading usage from the metrics server, when: [cordon]}
    policy-status: {does: writing the status of CordonPolicies, when: [cordon]}
    environment-policy: {does: maintaining the CordonPolicy from-environment, when: [cordon]}
    power: {does: powering nodes off and on, when: [power]}
    power-redfish: {does: reading the logins of BMCs, when: [power]}
    power-metal3: {does: powering nodes through Metal3, when: [power, powerMetal3]}
    power-jobs: {does: powering nodes through Jobs, when: [power, powerJobs]}
    pod-proxy: {does: proxying the agents' requests for pods, when: [podProxy]}
    pod-proxy-watches: {does: proxying the agents' watches of pods, when: [podProxy, reclaim]}
    pod-proxy-evictions: {does: evicting batch pods for the agents, when: [podProxy, reclaim]}
    webhook: {does: the webhook, when: [webhook]}
    webhook-limit-ranges: {does: converting batch pods in a namespace with a LimitRange, when: [webhook]}
    batch-fallbacks: {does: moving batch pods that wait too long to ordinary capacity, when: [batchFallbacks]}
    webhook-profiles: {does: adding ClaimProfiles to annotated pods, when: [webhook, dra]}
    profiles: {does: reconciling ClaimProfiles, when: [dra]}
    profile-networks: {does: resolving the networks of ClaimProfiles, when: [dra]}
    profile-pools: {does: resolving the IP pools of ClaimProfiles, when: [dra]}
    profile-nodes: {does: finding the nodes and resources of ClaimProfiles, when: [dra]}
    profile-events: {does: recording Events about SpiderClaimParameters, when: [dra]}
    spider-claims: {does: reconciling SpiderClaimParameters, when: [dra]}
    device-classes: {does: reconciling DeviceClasses, when: [dra]}
    scale-down-guard: {does: keeping Cluster Autoscaler from removing busy nodes, when: [dra]}
    caches: {does: running CacheWorkerSets, when: [cache]}
    cache-drains: {does: draining cache workers, when: [cache]}
    cache-budgets: {does: evicting one cache worker at a time, when: [cache]}
    daemonset-caches: {does: running cache workers as DaemonSets, when: [cache]}
    kruise-caches: {does: running cache workers as Advanced StatefulSets, when: [cache]}
    alluxio: {does: running AlluxioRuntimes, when: [cache]}
    cache-events: {does: recording and reading Events about caches, when: [cache]}
  rules:
    # RBAC cannot limit a plain create by name.
    - {group: coordination.k8s.io, resources: [leases], verbs: [create], namespace: $release, jobs: [leader-election]}
    - group: coordination.k8s.io
      resources: [leases]
      name: nodesteward-controller
      verbs: [get, update]
      namespace: $release
      jobs: [leader-election]
    - group: ""
      resources: [nodes]
      verbs: [list, watch]
      jobs: [cordoning, reopening, withdrawal, profile-nodes, scale-down-guard, cache-drains]
    - group: ""
      resources: [pods]
      verbs: [list, watch]
      jobs: [cordoning, reopening, withdrawal, scale-down-guard, caches, alluxio, pod-proxy-watches, batch-fallbacks]
    - group: nodesteward.dev
      resources: [nodereports]
      verbs: [list, watch]
      jobs: [cordoning, withdrawal, profile-nodes, device-classes, scale-down-guard]
    - {group: nodesteward.dev, resources: [nodeheartbeats], verbs: [list, watch], jobs: [heartbeats]}
    - {group: "", resources: [nodes/status], verbs: [patch], jobs: [withdrawal, scale-down-guard]}
    # Events about cluster-wide objects belong in default, and the others in their object's namespace.
    - {group: events.k8s.io, resources: [events], verbs: [create], namespace: default, jobs: [node-events]}
    - {group: events.k8s.io, resources: [events], verbs: [create], jobs: [profile-events, cache-events, batch-fallbacks]}

    - {group: "", resources: [nodes], verbs: [patch], jobs: [cordoning, reopening]}
    - {group: "", resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch], jobs: [cordoning]}
    - {group: storage.k8s.io, resources: [csinodes], verbs: [list, watch], jobs: [cordoning]}
    - {group: storage.k8s.io, resources: [csidrivers, storageclasses], verbs: [list, watch], jobs: [placement]}
    # For extended resources that DRA devices back, and taints on nodesteward's own devices.
    - {group: resource.k8s.io, resources: [resourceslices, devicetaintrules], verbs: [list, watch], jobs: [placement]}
    - group: resource.k8s.io
      resources: [deviceclasses]
      verbs: [list, watch]
      jobs: [placement, device-classes, scale-down-guard]
    - {group: apps, resources: [daemonsets], verbs: [list, watch], jobs: [taints, daemonset-caches]}
    - {group: policy, resources: [poddisruptionbudgets], verbs: [list, watch], jobs: [budgets, cache-budgets]}
    - {group: metrics.k8s.io, resources: [nodes], verbs: [list], jobs: [usage]}
    - group: nodesteward.dev
      resources: [cordonpolicies]
      verbs: [list, watch]
      jobs: [cordoning, reopening, environment-policy]
    - {group: nodesteward.dev, resources: [cordonpolicies/status], verbs: [patch], jobs: [policy-status]}
    # The policy that stands for CPU_THRESHOLD and MEMORY_THRESHOLD, and that is deleted when they are unset.
    # A name can limit create here because the controller creates it by server-side apply.
    - group: nodesteward.dev
      resources: [cordonpolicies]
      name: from-environment
      verbs: [create, patch, delete]
      jobs: [environment-policy]
    - {group: "", resources: [pods/eviction], verbs: [create], jobs: [drains]}

    # It patches a policy for its finalizer.
    - {group: nodesteward.dev, resources: [powerpolicies], verbs: [list, watch, patch], jobs: [power]}
    - {group: nodesteward.dev, resources: [powerpolicies/status], verbs: [patch], jobs: [power]}
    - {group: "", resources: [secrets], verbs: [get], namespace: $release, jobs: [power-redfish]}
    - {group: metal3.io, resources: [baremetalhosts], verbs: [get, patch], jobs: [power-metal3]}
    - {group: batch, resources: [jobs], verbs: [create, delete], namespace: $release, jobs: [power-jobs]}

    # An agent's token names its pod, and that pod names the node.
    - {group: authentication.k8s.io, resources: [tokenreviews], verbs: [create], jobs: [pod-proxy]}
    - {group: "", resources: [pods], verbs: [get], jobs: [pod-proxy]}
    # Each replica lists its address and certificate there.
    - group: ""
      resources: [configmaps]
      name: $podProxy
      verbs: [list, watch, patch]
      namespace: $release
      jobs: [pod-proxy]
    - {group: "", resources: [pods/eviction], verbs: [create], jobs: [pod-proxy-evictions]}
    - {group: "", resources: [pods], verbs: [delete], jobs: [pod-proxy-evictions]}

    # Each replica adds its certificate there.
    - group: admissionregistration.k8s.io
      resources: [mutatingwebhookconfigurations]
      name: $webhook
      verbs: [list, watch, patch]
      jobs: [webhook]
    - {group: "", resources: [limitranges], verbs: [list, watch], jobs: [webhook-limit-ranges]}
    - group: ""
      resources: [configmaps]
      name: $fallbacks
      verbs: [list, watch, patch]
      namespace: $release
      jobs: [batch-fallbacks]
    - {group: "", resources: [pods/eviction], verbs: [create], jobs: [batch-fallbacks]}

    - group: nodesteward.dev
      resources: [claimprofiles]
      verbs: [list, watch]
      jobs: [profiles, spider-claims, device-classes, webhook-profiles, claim-placement]
    - {group: nodesteward.dev, resources: [claimprofiles/status], verbs: [update], jobs: [profiles]}
    - group: resource.k8s.io
      resources: [resourceclaims, resourceclaimtemplates]
      verbs: [list, watch]
      jobs: [profiles, claim-placement]
    # A template cannot be changed, only replaced.
    - {group: resource.k8s.io, resources: [resourceclaimtemplates], verbs: [create, delete], jobs: [profiles]}
    - group: k8s.cni.cncf.io
      resources: [network-attachment-definitions]
      verbs: [list, watch]
      jobs: [profile-networks]
    - {group: spiderpool.spidernet.io, resources: [spidermultusconfigs], verbs: [list, watch], jobs: [profile-networks]}
    - {group: spiderpool.spidernet.io, resources: [spiderippools], verbs: [list, watch], jobs: [profile-pools]}
    # A namespace's labels and annotations choose pools.
    - {group: "", resources: [namespaces], verbs: [list, watch], jobs: [profile-pools]}
    - {group: spiderpool.spidernet.io, resources: [spiderclaimparameters], verbs: [list, watch], jobs: [spider-claims]}
    - {group: nodesteward.dev, resources: [claimprofiles], verbs: [create, update], jobs: [spider-claims]}
    - {group: resource.k8s.io, resources: [deviceclasses], verbs: [create, update, delete], jobs: [device-classes]}

    # It patches a spec to retire a labelled worker.
    - {group: nodesteward.dev, resources: [cacheworkersets], verbs: [get, list, watch, patch], jobs: [caches, alluxio]}
    - {group: nodesteward.dev, resources: [cacheworkersets/status], verbs: [patch], jobs: [caches]}
    # It watches only its own objects. With get it learns whose an object is that has the name it wants.
    - group: apps
      resources: [statefulsets]
      verbs: [get, list, watch, create, patch, delete]
      jobs: [caches, alluxio]
    - {group: "", resources: [services], verbs: [get, list, watch, create, patch, delete], jobs: [caches, alluxio]}
    - {group: batch, resources: [jobs], verbs: [get, list, watch, create, patch, delete], jobs: [caches]}
    # To take a worker out of its Service, to take off the label that has retired one, and to replace an outdated pod.
    - {group: "", resources: [pods], verbs: [patch, delete], jobs: [caches]}
    # Whether a worker has left its Service, and whether the node and the namespace of a deleted one are still there.
    - {group: discovery.k8s.io, resources: [endpointslices], verbs: [list], jobs: [cache-drains]}
    - {group: "", resources: [namespaces], verbs: [list], jobs: [cache-drains]}
    - {group: policy, resources: [poddisruptionbudgets], verbs: [get, create, patch, delete], jobs: [cache-budgets]}
    # Only an Event says that a quota or a policy refuses a workload's pods.
    - {group: events.k8s.io, resources: [events], verbs: [list], jobs: [cache-events]}
    - {group: apps, resources: [daemonsets], verbs: [get, create, patch], jobs: [daemonset-caches]}
    - group: apps.kruise.io
      resources: [statefulsets]
      verbs: [get, list, watch, create, patch]
      jobs: [kruise-caches]
    - {group: nodesteward.dev, resources: [alluxioruntimes], verbs: [get, list, watch, patch], jobs: [alluxio]}
    - {group: nodesteward.dev, resources: [alluxioruntimes/status], verbs: [patch], jobs: [alluxio]}
    - {group: nodesteward.dev, resources: [cacheworkersets], verbs: [create], jobs: [alluxio]}
    - {group: "", resources: [configmaps], verbs: [get, list, watch, create, patch], jobs: [alluxio]}
    - {group: data.fluid.io, resources: [datasets], verbs: [list, watch], jobs: [alluxio]}

# These permissions do not follow the daemons' switches: a job that is off now may have left something behind.
cleanup:
  jobs:
    cleanup: {does: cleaning up at an uninstall}
    helm-status: {does: keeping the release upgradable after a refused uninstall}
    evictions: {does: evicting the pods that depend on nodesteward, when: [cleanupEvict]}
  rules:
    # To find the pods that depend on nodesteward, and the objects that it created.
    - {group: "", resources: [nodes, pods], verbs: [list, watch], jobs: [cleanup]}
    - group: nodesteward.dev
      resources: [nodereports, nodeheartbeats, cordonpolicies, cacheworkersets]
      verbs: [list, watch]
      jobs: [cleanup]
    - group: resource.k8s.io
      resources: [resourceclaims, resourceslices, deviceclasses]
      verbs: [list, watch]
      jobs: [cleanup]
    # They show where nodesteward is installed. Any tenant can give a pod nodesteward's labels.
    - {group: rbac.authorization.k8s.io, resources: [clusterrolebindings], verbs: [list], jobs: [cleanup]}
    # An agent reads cleanup requests from an annotation on its Node.
    - {group: "", resources: [nodes, nodes/status], verbs: [patch], jobs: [cleanup]}
    # It pauses each policy, so that the controller powers the nodes on.
    - {group: nodesteward.dev, resources: [powerpolicies], verbs: [list, watch, patch], jobs: [cleanup]}
    - {group: nodesteward.dev, resources: [nodereports], verbs: [delete], jobs: [cleanup]}
    - {group: resource.k8s.io, resources: [resourceslices, deviceclasses], verbs: [delete], jobs: [cleanup]}
    - {group: nodesteward.dev, resources: [cordonpolicies], name: from-environment, verbs: [delete], jobs: [cleanup]}
    - {group: "", resources: [pods/eviction], verbs: [create], jobs: [evictions]}
    # Taking the Lease makes every replica of the controller stop reconciling.
    - group: coordination.k8s.io
      resources: [leases]
      name: nodesteward-controller
      verbs: [list, patch, delete]
      namespace: $release
      jobs: [cleanup]
    # Helm marks the release as uninstalling before the hook runs, and would leave it so after a refusal.
    - {group: "", resources: [secrets], name: $revisions, verbs: [get], namespace: $release, jobs: [helm-status]}
    - {group: "", resources: [secrets], name: $newestRevisions, verbs: [patch], namespace: $release, jobs: [helm-status]}
