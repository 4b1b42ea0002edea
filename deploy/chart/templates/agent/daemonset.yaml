{{- $agent := .Values.agent }}
{{- $dra := include "nodesteward.dra" . | fromJson }}
{{- $reclaim := include "nodesteward.reclaim" . | fromJson }}
{{- $devices := .Values.devices.enabled }}
{{- /* Devices and libraries may lie anywhere on the host, and reach containers through CDI files. */}}
{{- $handsOut := or $devices $dra.onAgents }}
{{- /* Outside the kubelet's directory, which reclaim mounts read-only and which may then have no such mount point. */}}
{{- $devicePlugins := ternary "/var/lib/kubelet/device-plugins" "/device-plugins" (empty $agent.devicePluginDir) }}
{{- $resources := include "nodesteward.reclaim.agentResources" . | fromJson }}
{{- $hasAppArmorField := semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
{{- $annotations := deepCopy (default dict $agent.podAnnotations) }}
{{- if and $reclaim.enabled (not $hasAppArmorField) }}
{{- $_ := set $annotations "container.apparmor.security.beta.kubernetes.io/agent" "unconfined" }}
{{- end }}
{{- $hostPaths := list }}
{{- range ternary $agent.hostPaths (list "/proc" "/sys") $handsOut }}
{{- $hostPaths = append $hostPaths (clean .) | uniq }}
{{- end }}
{{- if $reclaim.enabled }}
{{- $hostPaths = without $hostPaths "/sys/fs/cgroup" }}
{{- if not (has "/" $hostPaths) }}
{{- $hostPaths = concat $hostPaths (list "/proc" "/sys" "/run/nri") | uniq }}
{{- end }}
{{- end }}
{{- range $pool := include "nodesteward.agent.pools" . | fromJsonArray }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $pool.name | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- toYaml $pool.selector | nindent 4 }}
    {{- include "nodesteward.versionLabels" $ | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- toYaml $pool.selector | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      {{- /* When an old plugin's stream ends, the kubelet drops the newest registration of that resource. */}}
      maxSurge: 0
      maxUnavailable: {{ toJson $agent.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- merge (dict) $pool.selector (default dict $agent.podLabels) | toYaml | nindent 8 }}
      {{- /* No checksum of the config belongs here: the agent reloads it, and a restart would unregister its devices. */}}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with $agent.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- if $agent.report.enabled }}
      serviceAccountName: {{ include "nodesteward.name" (dict "root" $ "component" "agent") | quote }}
      {{- end }}
      automountServiceAccountToken: {{ $agent.report.enabled }}
      enableServiceLinks: false
      {{- /* Link events reach only the network namespace that the links are in. */}}
      hostNetwork: true
      {{- if $reclaim.enabled }}
      {{- /* A cgroup lists only the processes that its reader can see. */}}
      hostPID: true
      {{- end }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with $agent.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $pool.nodes }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  {{- list . | toYaml | nindent 18 }}
      {{- end }}
      {{- with $agent.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "nodesteward.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - agent
            {{- if $reclaim.enabled }}
            {{- /* First, so that a pool's own config can differ from it. */}}
            - --config=/etc/nodesteward/reclaim.yaml
            {{- end }}
            - --config=/etc/nodesteward/config.yaml
            - --host-root=/host
            - --kubelet-dir=/var/lib/kubelet
            {{- if $dra.onAgents }}
            {{- /* The container runtime runs the library hook from there. */}}
            - {{ printf "--host-kubelet-dir=%s" (clean $agent.kubeletDir) | quote }}
            {{- end }}
            {{- if and $devices $agent.devicePluginDir }}
            - --plugin-directory={{ $devicePlugins }}
            {{- end }}
            - --cdi-dir=/var/run/cdi
            - --device-info-dir=/var/run/k8s.cni.cncf.io/devinfo/dp
            - --node-name=$(NODE_NAME)
            - --listen=:{{ int $agent.port }}
            - --log-level={{ $agent.logLevel }}
            {{- if eq (toString $agent.logFormat) "json" }}
            - --log-format=json
            {{- end }}
            {{- if not $devices }}
            - --no-devices
            {{- end }}
            {{- with $agent.api }}
            - --api={{ . }}
            {{- end }}
            {{- if $agent.report.enabled }}
            - --report-interval={{ $agent.report.interval }}
            {{- with $agent.report.fullInterval }}
            - --full-report-interval={{ . }}
            {{- end }}
            {{- if not $dra.enabled }}
            - --no-dra
            {{- end }}
            {{- else }}
            - --no-report
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            {{- /* When a node changes pool, the host port keeps its new agent Pending until the old one is gone. */}}
            - name: http
              containerPort: {{ int $agent.port }}
              hostPort: {{ int $agent.port }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            {{- /* A rollout waits about this long for each pod. */}}
            periodSeconds: 2
            timeoutSeconds: 3
          {{- with $resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- if or $handsOut $reclaim.enabled }}
            {{- /* The kubelet's directory belongs to root. */}}
            runAsUser: 0
            runAsGroup: 0
            {{- else }}
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            {{- end }}
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- if or $handsOut $reclaim.enabled }}
              add:
                {{- if $handsOut }}
                {{- /* Devices and libraries may lie in directories that only their owner can list. */}}
                - DAC_READ_SEARCH
                {{- end }}
                {{- if $reclaim.enabled }}
                {{- /* To set the OOM score and scheduling policy of other users' batch processes, and to kill them. */}}
                - DAC_OVERRIDE
                - SYS_NICE
                - KILL
                {{- if $reclaim.limitNetwork }}
                {{- /* To open a batch pod's network namespace, to enter it, and to add a qdisc there. */}}
                - SYS_PTRACE
                - SYS_ADMIN
                - NET_ADMIN
                {{- end }}
                {{- end }}
              {{- end }}
            {{- if and $reclaim.enabled $hasAppArmorField }}
            {{- /* The runtime's profile lets it signal only processes that are under the same one. */}}
            appArmorProfile:
              type: Unconfined
            {{- end }}
            seLinuxOptions:
              type: spc_t
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            {{- /* The whole directory: the kubelet never updates a subPath mount. */}}
            - name: config
              mountPath: /etc/nodesteward
              readOnly: true
            {{- if $reclaim.enabled }}
            {{- /* For cpu_manager_state, which is replaced by rename. Without propagation it would pin pods' volumes. */}}
            - name: kubelet
              mountPath: /var/lib/kubelet
              readOnly: true
              mountPropagation: HostToContainer
            - name: batch-records
              mountPath: /var/lib/kubelet/plugins/reclaim.nodesteward.dev
            {{- end }}
            {{- if $devices }}
            - name: device-plugins
              mountPath: {{ $devicePlugins }}
            {{- end }}
            {{- if $handsOut }}
            - name: cdi
              mountPath: /var/run/cdi
            {{- end }}
            {{- if $devices }}
            - name: device-info
              mountPath: /var/run/k8s.cni.cncf.io/devinfo/dp
            {{- end }}
            {{- if $handsOut }}
            {{- /* With DRA off too: claims from before must end, and until then keep their devices to themselves. */}}
            - name: plugins-registry
              mountPath: /var/lib/kubelet/plugins_registry
            - name: claim-records
              mountPath: /var/lib/kubelet/plugins/nodesteward.dev
            {{- end }}
            {{- if $devices }}
            {{- /* The directory, not the socket in it, which a restarted kubelet recreates. */}}
            - name: pod-resources
              mountPath: /var/lib/kubelet/pod-resources
              readOnly: true
            {{- end }}
            {{- range $index, $path := $hostPaths }}
            - name: host-{{ $index }}
              mountPath: {{ printf "/host%s" $path | clean | quote }}
              readOnly: true
              mountPropagation: HostToContainer
            {{- end }}
            {{- if $reclaim.enabled }}
            {{- /* After the read-only mounts that it lies in. Host paths are bound with v1's hierarchies below them. */}}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              mountPropagation: HostToContainer
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $pool.name | quote }}
        {{- if $devices }}
        - name: device-plugins
          hostPath:
            path: {{ default (printf "%s/device-plugins" $agent.kubeletDir) $agent.devicePluginDir | clean | quote }}
            {{- /* A wrong path shows in the pod's events, not as an agent that waits for ever. */}}
            type: Directory
        {{- end }}
        {{- if $handsOut }}
        - name: cdi
          hostPath:
            path: {{ clean $agent.cdiDir | quote }}
            type: DirectoryOrCreate
        {{- end }}
        {{- if $devices }}
        - name: device-info
          hostPath:
            {{- /* Multus reads this path and no other. */}}
            path: /var/run/k8s.cni.cncf.io/devinfo/dp
            type: DirectoryOrCreate
        {{- end }}
        {{- if $handsOut }}
        - name: plugins-registry
          hostPath:
            path: {{ printf "%s/plugins_registry" $agent.kubeletDir | clean | quote }}
            type: Directory
        - name: claim-records
          hostPath:
            path: {{ printf "%s/plugins/nodesteward.dev" $agent.kubeletDir | clean | quote }}
            type: DirectoryOrCreate
        {{- end }}
        {{- if $devices }}
        - name: pod-resources
          hostPath:
            path: {{ printf "%s/pod-resources" $agent.kubeletDir | clean | quote }}
            type: Directory
        {{- end }}
        {{- if $reclaim.enabled }}
        - name: kubelet
          hostPath:
            path: {{ clean $agent.kubeletDir | quote }}
            type: Directory
        - name: batch-records
          hostPath:
            path: {{ printf "%s/plugins/reclaim.nodesteward.dev" $agent.kubeletDir | clean | quote }}
            type: DirectoryOrCreate
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
        {{- end }}
        {{- range $index, $path := $hostPaths }}
        - name: host-{{ $index }}
          hostPath:
            path: {{ quote $path }}
            type: DirectoryOrCreate
        {{- end }}
{{- end }}
