{{- $webhook := include "nodesteward.webhook" . | fromJson }}
{{- if $webhook.enabled }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "nodesteward.metadata" (dict "root" . "component" "webhook") | nindent 2 }}
webhooks:
  {{- $hasConditions := semverCompare ">=1.28-0" .Capabilities.KubeVersion.Version }}
  {{- /* Without the webhook a pod with a profile's annotation would run anywhere, and with none of what it names. */}}
  {{- $namesProfile := `has(object.metadata.annotations) && "nodesteward.dev/profile" in object.metadata.annotations` }}
  {{- range $name := ternary (list "optional" "required" "profile") (list "optional" "required") $hasConditions }}
  - name: {{ $name }}.pods.nodesteward.dev
    failurePolicy: {{ ternary "Ignore" "Fail" (eq $name "optional") }}
    namespaceSelector:
      matchExpressions:
        - {key: nodesteward.dev/webhook, operator: {{ ternary "In" "NotIn" (eq $name "required") }}, values: [required]}
        {{- if ne $name "optional" }}
        {{- /* The pods that serve it must be able to start without it. */}}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote $.Release.Namespace }}]}
        {{- end }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    {{- if eq $name "profile" }}
    matchConditions:
      - name: names-a-profile
        expression: {{ quote $namesProfile }}
    {{- else if $hasConditions }}
    matchConditions:
      {{- if eq $name "optional" }}
      - name: is-not-for-the-profile-webhook
        expression: {{ printf "request.namespace == %s || !(%s)" (toJson $.Release.Namespace) $namesProfile | quote }}
      {{- end }}
      - name: asks-for-nodesteward
        expression: >-
          has(object.metadata.annotations) && object.metadata.annotations.exists(key,
          key == "nodesteward.dev/profile" ||
          key == "katalyst.kubewharf.io/qos_level" && object.metadata.annotations[key] == "reclaimed_cores") ||
          has(object.spec.schedulerName) && object.spec.schedulerName == "katalyst-scheduler" ||
          has(object.spec.resourceClaims) && object.spec.resourceClaims.exists(claim, has(claim.resourceClaimTemplateName))
    {{- end }}
    {{- /* No caBundle: each replica adds a certificate of its own, which a render would take away again. */}}
    clientConfig:
      service:
        name: {{ quote $webhook.name }}
        namespace: {{ quote $.Release.Namespace }}
        path: /mutate
        port: 443
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
  {{- end }}
{{- end }}
