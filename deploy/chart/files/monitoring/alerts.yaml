# A Prometheus rule file. It expects a `node` label on the agents' series, and the daemons' own labels to be honoured.
groups:
  - name: nodesteward-controller
    rules:
      - alert: NodestewardNoLeader
        expr: absent(nodesteward_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No nodesteward controller leads, or none is scraped.
          description: >-
            Cordoned nodes are not reopened, and profiles and caches are not kept up. Run `nodesteward doctor`, and read
            the controller's log. After `nodesteward cleanup` it stands down until it is restarted.

      - alert: NodestewardWatchBroken
        expr: max by (resource) (nodesteward_cache_live == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The controller cannot follow {{ $labels.resource }}.
          description: >-
            It holds back whatever depends on them. Its log has the API server's answer, and `nodesteward doctor` finds
            a missing right.

      - alert: NodestewardAgentsSilent
        expr: max(nodesteward_agents{state="silent"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Agents have stopped reporting on {{ $value }} of the nodes.
          description: >-
            Those nodes lend nothing more, and their devices may be gone. `nodesteward status` names them. Look at the
            agent's pod there, and at the node's clock.

      - alert: NodestewardWebhookMissedPod
        expr: max by (namespace, pod) (nodesteward_webhook_missed_pod) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The webhook missed pod {{ $labels.namespace }}/{{ $labels.pod }}.
          description: >-
            It was admitted without its profile or its reclaimed resources. Have it made again: `kubectl -n
            {{ $labels.namespace }} delete pod {{ $labels.pod }}`. To refuse such pods while the webhook is down, label
            the namespace nodesteward.dev/webhook=required.

      - alert: NodestewardWebhookDown
        expr: max(nodesteward_webhook_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the webhook is ready.
          description: >-
            Pods pass unchanged, or are refused in namespaces that require it. Run `nodesteward doctor`. A tool that
            keeps replacing the MutatingWebhookConfiguration must leave its caBundle alone.

      - alert: NodestewardProfilesNotReady
        expr: max(nodesteward_profiles{ready="false"}) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Pods cannot use {{ $value }} of the ClaimProfiles.
          description: >-
            `kubectl get claimprofiles -A` gives the reason for each, and `nodesteward explain profile` the details.

      - alert: NodestewardNodeDrainFailed
        # The series begins at 1 with the first failure, which increase() does not count.
        expr: >-
          count by (policy) (
            increase(nodesteward_cordon_actions_total{reason="DrainFailed"}[30m]) > 0
            or
            nodesteward_cordon_actions_total{reason="DrainFailed"}
              unless last_over_time(nodesteward_cordon_actions_total{reason="DrainFailed"}[1h] offset 30m)
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: CordonPolicy {{ $labels.policy }} could not drain a node, and reopened it.
          description: >-
            `kubectl -n default get events --field-selector reason=Reopened` names the node and the pod. Loosen that
            pod's PodDisruptionBudget, or raise the policy's drainTimeout.

      - alert: NodestewardNodeWanted
        expr: max by (policy, node) (nodesteward_cordon_node_wanted) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cordoned node {{ $labels.node }} is needed, but it is down.
          description: >-
            Power it up, and it is reopened once it is Ready. `nodesteward explain node {{ $labels.node }}` says what
            needs it.

      - alert: NodestewardCacheDrainFailed
        expr: max by (namespace, set) (nodesteward_cache_workers{state="DrainFailed"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Cache {{ $labels.namespace }}/{{ $labels.set }} could not drain a worker, which stays.
          description: >-
            `kubectl -n {{ $labels.namespace }} describe cacheworkerset {{ $labels.set }}` names the Job. Read its log,
            and delete it to try again. `nodesteward cache retire --skip-drain` gives the data up instead.

  - name: nodesteward-agent
    rules:
      - alert: NodestewardConfigRefused
        expr: max by (node) (nodesteward_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.node }} has refused its new config.
          description: >-
            It runs on the old one, and would not survive a restart. Its log and `nodesteward check` name the line.

      - alert: NodestewardPluginUnregistered
        expr: max by (node, resource) (nodesteward_device_plugin_registered) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The kubelet on {{ $labels.node }} has not taken up {{ $labels.resource }}.
          description: >-
            New pods cannot get it there. `nodesteward doctor` finds a wrong kubelet directory, or another plugin that
            offers the same resource.

      - alert: NodestewardDraUnregistered
        # The driver registers only once it has work. Devices that have no plugin are offered through DRA.
        expr: >-
          max by (node) (nodesteward_dra_registered) == 0
          and on (node) (
            nodesteward_profiles_fitting > 0
            or nodesteward_dra_prepared_claims > 0
            or nodesteward_devices unless on (node, resource) nodesteward_device_plugin_registered
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The kubelet on {{ $labels.node }} has not taken up the DRA driver.
          description: >-
            Pods with our claims can neither start nor finish there. `nodesteward doctor` checks the kubelet's version,
            feature gates and directory.

      - alert: NodestewardDevicesUnhealthy
        expr: max by (node, resource) (nodesteward_devices{health="unhealthy"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has {{ $value }} unhealthy {{ $labels.resource }}."
          description: >-
            New pods do not get those. `kubectl describe nodereport {{ $labels.node }}` names each device, and what is
            wrong with it.

      - alert: NodestewardClaimsRefused
        expr: sum by (node) (increase(nodesteward_dra_prepare_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.node }} keeps failing to prepare a claim.
          description: >-
            A pod there is stuck in ContainerCreating. `kubectl get events -A --field-selector
            reason=FailedPrepareDynamicResources` names it, and says why.

      - alert: NodestewardReclaimProblem
        expr: max by (node) (nodesteward_reclaim_problems) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent on {{ $labels.node }} cannot measure, lend or protect as it should.
          description: >-
            Online pods may be unprotected from batch pods. `nodesteward explain node {{ $labels.node }}` lists the
            problems.

      - alert: NodestewardMemoryEmergency
        expr: sum by (node) (increase(nodesteward_reclaim_evictions_total{reason="MemoryEmergency"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Batch pods were killed on {{ $labels.node }}, because memory ran out too fast to evict them.
          description: >-
            `nodesteward explain node {{ $labels.node }}` lists them. If it recurs, raise memoryHeadroom in the reclaim
            settings.

      - alert: NodestewardInternalError
        # Both daemons have this metric.
        expr: sum by (job, instance, component) (increase(nodesteward_internal_errors_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} had an internal error in {{ $labels.component }}."
          description: >-
            It tries that work again, and its other jobs go on. Search its log for "internal error". Unless it ran out
            of memory, threads or file descriptors, please report this as a bug.
